import pLimit from "p-limit";
import { readHolds } from "../holds/active.ts";
import { hasStatus } from "../kubernetes/client.ts";
import { prioritiesOf, readPriorityRules, readRivalPools } from "../kubernetes/cluster-autoscaler.ts";
import { ClusterReader } from "../kubernetes/read.ts";
import { readRequests } from "../kubernetes/requests.ts";
import { NewerStateError } from "../kubernetes/store.ts";
import { groupBy } from "../model/collections.ts";
import { formatDuration } from "../model/duration.ts";
import type { Pod } from "../model/pod.ts";
import type { Note } from "../model/reasons.ts";
import type { State } from "../model/state.ts";
import { NO_STORAGE } from "../model/storage.ts";
import { type Needs, needsOf, withoutScanDemand } from "../planning/needs.ts";
import type { Observation, Overview } from "../planning/observation.ts";
import { viewPools } from "../planning/pools/view.ts";
import { messageOf } from "../platform/platform.ts";
import type { Cluster } from "./cluster.ts";
import type { Provider } from "./provider.ts";
import { readPools } from "./read-pools.ts";
import { memoryStore } from "./stores.ts";

/** A pass that scanned for longer would be planning for a cluster that has moved on. */
const LONGEST_SCAN_MS = 35_000;

export interface Sight {
  overview: Overview;
  /** The provider of each pool, by id. */
  owners: ReadonlyMap<string, Provider>;
  memoryVersion?: string;
  reader: ClusterReader;
}

/** Reads what every pass needs. The state must have been read before, or a commit could rest on an older world. */
export async function readOverview(cluster: Cluster, state: State, deadlineMs: number): Promise<Sight> {
  const { kube } = cluster;
  const nowMs = kube.now();
  const reader = new ClusterReader(kube, deadlineMs);
  const warnings: Note[] = [];
  /** What a cluster's own RBAC may keep from us costs its feature, not the pass. */
  const optional = <Value>(read: Promise<Value>, otherwise: Value): Promise<Value> =>
    read.catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      warnings.push({ reason: "missing-right", detail: error.message });
      return otherwise;
    });
  let isDemandUnknown = false;
  /** Trouble with one source of demand does not keep pending pods waiting. */
  const demand = <Item>(read: Promise<Item[]>): Promise<Item[]> =>
    read.catch((error: unknown) => {
      if (error instanceof NewerStateError) throw error;
      warnings.push({ reason: "unreadable", detail: messageOf(error) });
      isDemandUnknown = true;
      return [];
    });
  const [{ owners, ...reading }, nodes, unscheduled, daemonSets, holds, memory, requests, rivalPools, rules] =
    await Promise.all([
      readPools(cluster, state, deadlineMs),
      reader.nodes(),
      reader.unscheduledPods(),
      reader.daemonSets(),
      demand(readHolds(cluster, reader.pods, deadlineMs)),
      memoryStore(cluster).read(deadlineMs),
      demand(optional(readRequests(kube, reader.pods, deadlineMs), [])),
      optional(readRivalPools(kube, deadlineMs), new Set<string>()),
      optional(readPriorityRules(kube, deadlineMs), undefined),
    ]);
  let priorities = new Map<string, number>();
  try {
    if (rules) priorities = await prioritiesOf(rules, reading.pools);
  } catch (error) {
    warnings.push({
      reason: "misconfigured",
      detail: `the priority expander's ConfigMap is ignored: ${messageOf(error)}`,
    });
  }
  warnings.push(...reading.warnings);
  const overview = {
    ...reading,
    nowMs,
    nodes,
    unscheduled,
    daemonSets,
    holds,
    requests,
    rivalPools,
    priorities,
    warnings,
    isDemandUnknown,
    memory: memory.value ?? {},
  };
  return { overview, owners, reader, memoryVersion: memory.version };
}

/** Reads on as far as the overview's questions need. */
export async function observe(
  { config, kube, platform }: Cluster,
  state: State,
  sight: Sight,
  deadlineMs: number,
): Promise<Observation> {
  const { overview } = sight;
  const pools = viewPools(overview, state, config);
  const needs = needsOf(overview, pools, state, config);
  if (needs.podsOf !== "all") return readDetails(sight, needs);
  const scanByMs = Math.min(deadlineMs, platform.clock.now() + LONGEST_SCAN_MS);
  try {
    return await readDetails({ ...sight, reader: new ClusterReader(kube, scanByMs, sight.reader.pods) }, needs);
  } catch (error) {
    if (platform.clock.now() < scanByMs - 1000 || scanByMs === deadlineMs) throw error;
    const rest = withoutScanDemand(overview, `that takes over ${formatDuration(LONGEST_SCAN_MS)}`);
    return readDetails({ ...sight, overview: rest }, needsOf(rest, pools, state, config, false));
  }
}

export async function readDetails({ overview, reader }: Sight, needs: Needs): Promise<Observation> {
  const { podsOf, samples = [] } = needs;
  const limit = pLimit(32);
  const reads = podsOf === "all" ? [reader.allPods()] : podsOf.map(({ name }) => limit(() => reader.podsOn(name)));
  const pods = (await Promise.all([...reads, ...samples.map(({ name }) => reader.recentPodsOn(name))])).flat();
  const byNode = groupBy(pods, (pod) => pod.nodeName);
  const known = podsOf === "all" ? overview.nodes : [...podsOf, ...samples];
  const podsByNode = new Map(known.map(({ name }) => [name, byNode.get(name) ?? []]));

  // A pod that was bound between the two reads would be counted twice, and bought for again.
  const stillWaiting = new Set((byNode.get(undefined) ?? []).map(({ uid }) => uid));
  const bound = new Set(podsOf === "all" ? [] : pods.map(({ uid }) => uid));
  const unscheduled = overview.unscheduled.filter(({ uid }) =>
    podsOf === "all" ? stillWaiting.has(uid) : !bound.has(uid),
  );

  const planned = [
    ...unscheduled,
    ...overview.requests.flatMap(({ podSets }) => podSets.flatMap(({ pod }) => pod ?? [])),
  ];
  const movable = needs.movesPods ? pods : [];
  const hasClaims = ({ shape }: Pod): boolean => shape.claims.length > 0;
  const usesStorage = planned.some(hasClaims) || movable.some(hasClaims);
  const [storage, attachLimits, namespaces, budgets] = await Promise.all([
    usesStorage ? reader.storage() : NO_STORAGE,
    usesStorage ? reader.attachLimits() : undefined,
    planned.some(selectsNamespaces) || pods.some(selectsNamespaces) ? reader.namespaces() : new Map(),
    needs.movesPods ? reader.budgets() : [],
  ]);
  const nodes = attachLimits
    ? overview.nodes.map((node) => ({ ...node, attachLimits: attachLimits.get(node.name) }))
    : overview.nodes;
  return {
    ...overview,
    nodes,
    unscheduled,
    podsByNode,
    isScanned: podsOf === "all",
    storage,
    namespaces,
    budgets,
    hints: new Map(),
  };
}

function selectsNamespaces({ shape }: Pod): boolean {
  const hasSelector = ({ namespaceSelector }: Pod["shape"]["affinity"][number]): boolean =>
    namespaceSelector !== undefined;
  return shape.affinity.some(hasSelector) || shape.antiAffinity.some(hasSelector);
}
