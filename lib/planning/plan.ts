import type { Config } from "../config/schema.ts";
import type { Memory, State } from "../model/state.ts";
import type { JournalEntry, Report } from "../model/status.ts";
import type { Action } from "./actions.ts";
import { Draft } from "./draft.ts";
import { planGrowth } from "./grow/grow.ts";
import type { Observation } from "./observation.ts";
import { learnResidents, residentsSample, samplesOf } from "./pools/learning.ts";
import { followOrder, type PoolStanding } from "./pools/orders.ts";
import { type PoolView, viewPools } from "./pools/view.ts";
import { planRepairs } from "./repair.ts";
import { reportOf } from "./report.ts";
import { planDrains } from "./shrink/drains.ts";

export interface Plan {
  actions: Action[];
  /** To be saved before any action. */
  state: State;
  memory: Memory;
  report: Report;
  news: JournalEntry[];
  pools: PoolStanding[];
  /** When time alone will change the answer; infinite if never. */
  dueAtMs: number;
}

/** Decides what to do. Pure and synchronous. */
export function plan(observation: Observation, state: State, config: Config): Plan {
  const draft = new Draft(config, state, observation.nowMs);
  const pools = viewPools(observation, state, config)
    .map((view) => withResidents(view, observation))
    .map((view) => followOrder(draft, view, observation.orderFailures.get(view.pool.id)));
  planRepairs(draft, pools, observation);
  const growth = planGrowth(draft, observation, pools);
  planDrains(draft, observation, pools, growth.needed);
  const report = reportOf(draft, observation, pools, growth);

  // A pool is known to be gone only when everything could be read.
  const exists = (id: string): boolean =>
    pools.some(({ pool }) => pool.id === id) || observation.unreadable.some((pool) => (pool.id ?? id) === id);
  const remembered = {
    ...observation.memory,
    ...Object.fromEntries(pools.map(({ pool, memory }) => [pool.id, memory])),
  };
  const memory = Object.fromEntries(Object.entries(remembered).filter(([id]) => exists(id)));
  draft.state.pools = Object.fromEntries(
    Object.entries(draft.state.pools).filter(([id, saved]) => exists(id) && Object.keys(saved).length > 0),
  );
  const actions = state.paused.cluster ? [] : draft.actions;
  return { actions, state: draft.state, memory, report, news: draft.news, pools, dueAtMs: draft.dueAtMs };
}

function withResidents(view: PoolView, { podsByNode, daemonSets, nowMs }: Observation): PoolView {
  const { members, memory } = view;
  const sample = residentsSample(samplesOf(members, memory), memory, nowMs);
  const pods = sample && podsByNode.get(sample.name);
  return pods ? { ...view, memory: { ...memory, residents: learnResidents(sample, pods, daemonSets, nowMs) } } : view;
}
