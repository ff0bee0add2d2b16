import { type ClusterEvent, sendEvents } from "../kubernetes/events.ts";
import type { Saved } from "../kubernetes/store.ts";
import { HOUR_MS } from "../model/duration.ts";
import { type Pod, podName } from "../model/pod.ts";
import type { PendingStatus, Report, Status } from "../model/status.ts";
import { clip } from "../planning/draft.ts";
import { messageOf } from "../platform/platform.ts";
import { type Cluster, log } from "./cluster.ts";
import { statusStore } from "./stores.ts";

/** These keep the saved status far below the size of a ConfigMap. */
const MOST = { groups: 20, pods: 10, pools: 60, holds: 200, problems: 50, historyEntries: 2000 };
const HISTORY_MS = 24 * HOUR_MS;

export interface Findings {
  observedAtMs: number;
  report: Report;
  unscheduled: readonly Pod[];
  events: readonly ClusterEvent[];
}

/** Saves the heartbeat with the report, and tells the pods what is new. The pass has done its work whether or not this succeeds. */
export async function publish(cluster: Cluster, findings: Findings, deadlineMs: number): Promise<void> {
  const store = statusStore(cluster);
  try {
    const earlier: Saved<Status> = await store.read(deadlineMs);
    const { observedAtMs } = findings;
    const report = trimmed(findings.report);
    const before = earlier.value?.report;
    for (const problem of report.problems) {
      if (!before?.problems.some(({ detail }) => detail === problem.detail))
        log(cluster, "warn", problem.detail, { reason: problem.reason });
    }
    const history = extended(earlier.value?.history ?? [], report, observedAtMs);
    const status = { observedAtMs, finishedAtMs: cluster.kube.now(), report, history };
    const savedAtMs = earlier.value?.observedAtMs ?? 0;
    const isOvertaken = savedAtMs > observedAtMs && savedAtMs <= status.finishedAtMs;
    await Promise.all([
      isOvertaken ? undefined : store.write(status, earlier.version, deadlineMs),
      sendEvents(cluster.kube, [...findings.events, ...podEvents(report, before, findings.unscheduled)], deadlineMs),
    ]);
  } catch (error) {
    log(cluster, "warn", `Could not save the status: ${messageOf(error)}`);
  }
}

function trimmed(report: Report): Report {
  const brief = <Item extends { detail: string }>(item: Item): Item => ({ ...item, detail: clip(item.detail) });
  const urgency = ({ reason }: PendingStatus): number =>
    Number(reason === "no-pool-helps" || reason === "unmodelled") + 2 * Number(reason === "scale-up");
  const pending = report.pending
    .toSorted((a, b) => urgency(b) - urgency(a) || b.count - a.count)
    .slice(0, MOST.groups)
    .map((group) => ({
      ...brief(group),
      pods: group.pods.slice(0, MOST.pods),
      pools: group.pools.slice(0, MOST.pools).map((pool) => ({ ...pool, detail: pool.detail.slice(0, 200) })),
    }));
  const holds = report.holds.toSorted((a, b) => b.unmet - a.unmet).slice(0, MOST.holds);
  return { ...report, pending, holds, problems: report.problems.slice(0, MOST.problems).map(brief) };
}

function extended(history: Status["history"], { pools, problems }: Report, atMs: number): Status["history"] {
  const known: Record<string, number> = Object.assign({}, ...history.map(({ targets }) => targets));
  const isComplete = problems.every(({ reason }) => reason !== "unreadable");
  const current = Object.fromEntries([
    ...(isComplete ? Object.keys(known).map((id) => [id, 0] as const) : []),
    ...pools.filter(({ origin }) => origin !== "offered").map(({ id, target }) => [id, target] as const),
  ]);
  const changed = Object.entries(current).filter(([id, target]) => known[id] !== target);
  const samples = changed.length > 0 ? [...history, { atMs, targets: Object.fromEntries(changed) }] : history;
  let entries = 0;
  const start = samples.findLastIndex(
    (sample) =>
      (entries += Object.keys(sample.targets).length) > MOST.historyEntries || sample.atMs < atMs - HISTORY_MS,
  );
  if (start <= 0) return samples;
  // The samples that go are folded into the first that stays.
  const folded: Record<string, number> = Object.assign(
    {},
    ...samples.slice(0, start + 1).map(({ targets }) => targets),
  );
  const targets = Object.fromEntries(
    Object.entries(folded).filter(([id, target]) => target > 0 || pools.some((pool) => pool.id === id)),
  );
  return [{ atMs: samples[start]?.atMs ?? atMs, targets }, ...samples.slice(start + 1)];
}

/** Cluster Autoscaler's reasons and wording, since users' tools match on them. A pod is told each thing once. */
function podEvents(report: Report, before: Report | undefined, unscheduled: readonly Pod[]): ClusterEvent[] {
  const pods = new Map(unscheduled.map((pod) => [podName(pod), pod]));
  const told = new Set(before?.pending.flatMap((group) => group.pods.map((name) => `${name} ${group.detail}`)));
  return report.pending.flatMap((group) => {
    const grown = group.pools
      .filter(({ reason }) => reason === "scale-up")
      .map(({ pool, detail }) => `{${pool} ${detail}}`);
    const isRefused = group.reason === "no-pool-helps" || group.reason === "unmodelled";
    if (grown.length === 0 && !isRefused) return [];
    const event = isRefused
      ? { reason: "NotTriggerScaleUp", message: `pod didn't trigger scale-up: ${group.detail}` }
      : { reason: "TriggeredScaleUp", message: `pod triggered scale-up: [${grown.join(" ")}]` };
    return group.pods.flatMap((name) => {
      const pod = pods.get(name);
      if (!pod || told.has(`${name} ${group.detail}`)) return [];
      return {
        about: { kind: "Pod" as const, namespace: pod.shape.namespace, name: pod.name, uid: pod.uid },
        ...event,
      };
    });
  });
}
