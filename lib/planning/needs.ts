import type { Config } from "../config/schema.ts";
import { groupBy } from "../model/collections.ts";
import { MINUTE_MS } from "../model/duration.ts";
import type { Node } from "../model/node.ts";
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
  /** Whether pods that are running may have to be seated elsewhere. */
  movesPods: boolean;
}

/** Tells the nodes that may have become usable since the scheduler gave up on one of these pods. */
export function isNewerThan(pods: readonly Pod[], pools: readonly PoolView[], nowMs: number): (node: Node) => boolean {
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

export function needsOf(overview: Overview, pools: readonly PoolView[], _state: State, config: Config): Needs {
  const { nowMs, nodes, holds } = overview;
  const asking = askingPods(overview.unscheduled, config, nowMs);
  const requests = overview.requests.filter((request) => !isOver(request));
  const needsScan =
    requests.length > 0 ||
    holds.some(({ kind }) => kind === "pods") ||
    config.headroom.length > 0 ||
    asking.some((pod) => hasPeerRules(pod) || pod.shunned || nodes.length <= FEW_NODES);
  if (needsScan) return { podsOf: "all", movesPods: false };

  const isNewer = isNewerThan(asking, pools, nowMs);
  const unfinished = new Set(
    pools.flatMap(({ members, orderedSinceMs }) =>
      members.flatMap(({ node, phase }) => (phase === "starting" || node.createdAtMs >= orderedSinceMs ? node : [])),
    ),
  );
  const shapes = [...groupBy(asking, (pod) => pod.shape.key).values()].map(([pod]) => ({
    ...pod,
    shape: { ...pod.shape, claims: [] },
  }));
  const couldHelp = (node: Node): boolean =>
    shapes.some((pod) => unfinished.has(node) || !misfitOnNode(pod, node, { storage: NO_STORAGE }));
  const samples = pools.flatMap(({ members, memory, barred }) =>
    barred ? [] : (residentsSample(samplesOf(members, memory), memory, nowMs) ?? []),
  );
  const newer = nodes.filter((node) => isNewer(node) && couldHelp(node));
  return { podsOf: newer.length > FEW_NODES ? "all" : [...new Set([...newer, ...samples])], movesPods: false };
}
