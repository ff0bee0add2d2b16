import type { Config } from "../config/schema.ts";
import { groupBy } from "../model/collections.ts";
import { MINUTE_MS } from "../model/duration.ts";
import { hasDrainTaint, type Node } from "../model/node.ts";
import type { Pod } from "../model/pod.ts";
import { isOver } from "../model/request.ts";
import type { State } from "../model/state.ts";
import { NO_STORAGE } from "../model/storage.ts";
import { misfitOnNode } from "../scheduling/node-rules.ts";
import { askingPods } from "./grow/demand.ts";
import { hasPeerRules } from "./grow/groups.ts";
import type { Overview } from "./observation.ts";
import { residentsSample, samplesOf } from "./pools/learning.ts";
import type { PoolView } from "./pools/view.ts";

/** A cluster this small is scanned whenever a pod waits, and above this many nodes one scan beats a call for each. */
const FEW_NODES = 25;
/** A node is Ready a little before the scheduler may use it, and both times are cut to whole seconds. */
const VERDICT_MARGIN_MS = 5000;

/** What a pass must read beyond its overview. */
export interface Needs {
  /** The nodes whose pods matter, or all. */
  podsOf: readonly Node[] | "all";
  /** Nodes whose pods are read only to learn what a node carries. */
  samples?: readonly Node[];
  /** Whether pods that are running may have to be seated elsewhere. */
  movesPods: boolean;
}

/** Tells the nodes that may have become usable since the scheduler gave up on one of these pods. */
function isNewerThan(pods: readonly Pod[], pools: readonly PoolView[], nowMs: number): (node: Node) => boolean {
  const verdictAtMs = pods.reduce((first, pod) => Math.min(first, pod.unschedulableSinceMs ?? Infinity), Infinity);
  // Nothing on a node says when its start-up taint went or its GPU showed, so recent orders are never trusted.
  const recent = new Set(
    pools.flatMap(({ members, orderedSinceMs, startupTimeoutMs }) =>
      members.flatMap(({ node, phase }) => {
        const isRecent = node.createdAtMs >= orderedSinceMs && nowMs - node.createdAtMs < startupTimeoutMs + MINUTE_MS;
        return isRecent || phase === "starting" ? node : [];
      }),
    ),
  );
  return (node) =>
    recent.has(node) || Math.max(node.createdAtMs, node.readyChangedAtMs) >= verdictAtMs - VERDICT_MARGIN_MS;
}

export function needsOf(
  overview: Overview,
  pools: readonly PoolView[],
  state: State,
  config: Config,
  mayScan = true,
): Needs {
  const { nowMs, nodes, holds, requests, proposal } = overview;
  const asking = askingPods(overview.unscheduled, config, nowMs);
  const { old = [], waves = [] } = state.consolidation ?? {};
  const moving = new Set([...Object.keys(state.drains), ...old, ...waves.map(({ node }) => node)]);
  const draining = nodes.filter(
    (node) => hasDrainTaint(node) || moving.has(node.name) || proposal?.start.has(node.name),
  );
  // Evictions and lifted taints free room behind the scheduler's verdict.
  const isInFlux =
    draining.length > 0 || Object.values(state.spared).some(({ atMs }) => nowMs - atMs < config.scaleDown.drainTimeout);
  const needsScan =
    requests.some((request) => !isOver(request)) ||
    holds.some(({ kind }) => kind === "pods") ||
    config.headroom.length > 0 ||
    asking.some((pod) => hasPeerRules(pod) || pod.shunned || isInFlux || nodes.length <= FEW_NODES);
  const newer = needsScan && mayScan ? [] : newerNodes(overview, pools, asking);
  const movesPods = draining.length > 0;
  if (mayScan && (needsScan || newer.length > FEW_NODES)) return { podsOf: "all", movesPods };

  const samples = pools.flatMap(({ members, memory, barred }) =>
    barred ? [] : (residentsSample(samplesOf(members, memory), memory, nowMs) ?? []),
  );
  const podsOf = [...new Set([...newer, ...draining])];
  return { podsOf, samples: samples.filter((node) => !podsOf.includes(node)), movesPods };
}

/** The overview less the demand that cannot be planned without a scan. */
export function withoutScanDemand(overview: Overview, cause: string): Overview {
  const detail = `pods with affinity or spread, holds on pods and ProvisioningRequests wait, as not all pods could be read: ${cause}`;
  return {
    ...overview,
    unscheduled: overview.unscheduled.filter((pod) => !hasPeerRules(pod) && !pod.shunned),
    holds: overview.holds.filter(({ kind }) => kind === "nodes"),
    requests: [],
    isDemandUnknown: true,
    warnings: [...overview.warnings, { reason: "unreadable", detail }],
  };
}

/** The nodes that might have room for a waiting pod without the scheduler having said so. */
function newerNodes({ nodes, nowMs }: Overview, pools: readonly PoolView[], asking: readonly Pod[]): Node[] {
  const isNewer = isNewerThan(asking, pools, nowMs);
  // What a node that is still being set up will allow cannot be told from the node.
  const unfinished = new Set(
    pools.flatMap(({ members, orderedSinceMs }) =>
      members.flatMap(({ node, phase }) => (phase === "starting" || node.createdAtMs >= orderedSinceMs ? node : [])),
    ),
  );
  // Volumes have not been read yet.
  const shapes = [...groupBy(asking, (pod) => pod.shape.key).values()].map(([pod]) => ({
    ...pod,
    shape: { ...pod.shape, claims: [] },
  }));
  const couldHelp = (node: Node): boolean =>
    shapes.some((pod) => unfinished.has(node) || !misfitOnNode(pod, node, { storage: NO_STORAGE }));
  return nodes.filter((node) => isNewer(node) && couldHelp(node));
}
