import type { Note } from "../model/reasons.ts";
import type { Report } from "../model/status.ts";
import type { Action } from "../planning/actions.ts";
import type { PoolView } from "../planning/pools/view.ts";
import { survey } from "../planning/shrink/survey.ts";
import type { Cluster } from "./cluster.ts";
import { decide } from "./decide.ts";
import { readState } from "./lease.ts";
import { readDetails, readOverview } from "./observe.ts";
import { timersOf } from "./scan.ts";
import { scanStore } from "./stores.ts";

export interface ActionSummary extends Note {
  kind: Action["kind"];
  pool?: string;
  node?: string;
  from?: number;
  to?: number;
}

export interface NodeVerdict extends Note {
  node: string;
  pool?: string;
}

export interface Preview {
  actions: ActionSummary[];
  report: Report;
  nodes: NodeVerdict[];
  pools: PoolView[];
}

/** What a scan and a pass would do now, and why. Only reads. */
export async function preview(cluster: Cluster, deadlineMs: number, { ignoreRivals = false } = {}): Promise<Preview> {
  const [{ state }, lastScan] = await Promise.all([
    readState(cluster, deadlineMs),
    scanStore(cluster).read(deadlineMs),
  ]);
  const sight = await readOverview(cluster, state, deadlineMs);
  const observation = { ...(await readDetails(sight, { podsOf: "all", movesPods: true })), ignoreRivals };
  const { verdicts, proposal } = survey(
    observation,
    state,
    timersOf(lastScan.value, observation.nowMs),
    cluster.config,
  );
  const { actions, report, pools } = await decide(
    cluster,
    { ...observation, proposal },
    state,
    sight.owners,
    deadlineMs,
  );
  const nameOf = (id: string): string => pools.find(({ pool }) => pool.id === id)?.pool.name ?? id;
  const summarize = (action: Action): ActionSummary => {
    const { kind, reason, detail } = action;
    if ("request" in action)
      return { kind, reason, detail: `${action.request.namespace}/${action.request.name}: ${detail}` };
    if ("node" in action)
      return { kind, node: action.node.name, pool: verdicts.get(action.node.name)?.pool, reason, detail };
    return { kind, pool: nameOf(action.pool), from: action.from, to: action.to, reason, detail };
  };
  return {
    actions: actions.map(summarize),
    report,
    nodes: [...verdicts].map(([node, verdict]) => ({ node, ...verdict })),
    pools,
  };
}
