import { sweepHolds } from "../holds/active.ts";
import { messageOf, randomId } from "../platform/platform.ts";
import { type Cluster, log } from "./cluster.ts";
import { readState } from "./lease.ts";
import { runPass } from "./pass.ts";
import { poll } from "./poll.ts";
import { POLLING_MS } from "./poller.ts";
import type { Queue, Wake } from "./queue.ts";
import { statusStore } from "./stores.ts";

/** Lambda cuts a chain of invocations at about 16. Each minute's schedule starts a new one long before. */
const MOST_HOPS = 12;
/** A pass has answered a wake-up if it began this long after it, which allows for clocks that differ. */
const ANSWERED_AFTER_MS = 2000;

/** One invocation, for a batch of one cluster's wake-ups. Throws if they should come again. */
export async function reconcile(
  cluster: Cluster,
  queue: Queue,
  wakes: readonly Wake[],
  deadlineMs: number,
): Promise<void> {
  const { platform, kube, config } = cluster;
  const startedAtMs = platform.clock.now();
  const open = await unanswered(cluster, wakes, deadlineMs);
  if (open.length === 0) return;
  const isScheduled = open.some(({ cause }) => cause === "schedule");
  const hops = Math.max(...wakes.map((wake) => wake.hops)) + 1;
  const send = async (cause: Wake["cause"], poller?: string): Promise<void> => {
    if (hops <= MOST_HOPS) await queue.send({ cluster: config.cluster.name, cause, atMs: kube.now(), hops, poller });
  };

  const id = randomId(platform);
  const passed = await runPass(cluster, deadlineMs, {
    id,
    insists: isScheduled || open.some(({ cause }) => cause === "poll"),
  });
  // The last pass needs time to finish before the platform ends the invocation.
  const untilMs = startedAtMs + Math.min(POLLING_MS, 0.6 * (deadlineMs - startedAtMs));
  const [hasMore] = await Promise.all([
    poll(cluster, id, passed, untilMs, deadlineMs),
    isScheduled && tidy(cluster, deadlineMs),
  ]);
  if (hasMore) await send("poll", id);
}

/** Leaves out what a pass has answered since, and a handover from a poller that has been replaced. */
async function unanswered(cluster: Cluster, wakes: readonly Wake[], deadlineMs: number): Promise<Wake[]> {
  const isEvent = ({ cause }: Wake): boolean => cause === "pods" || cause === "webhook";
  const mayBeAnswered = wakes.some((wake) => isEvent(wake) && cluster.kube.now() - wake.atMs > ANSWERED_AFTER_MS);
  const [status, saved] = await Promise.all([
    mayBeAnswered ? statusStore(cluster).read(deadlineMs) : undefined,
    wakes.some(({ cause }) => cause === "poll") ? readState(cluster, deadlineMs) : undefined,
  ]);
  return wakes.filter((wake) => {
    if (isEvent(wake)) return (status?.value?.observedAtMs ?? 0) < wake.atMs + ANSWERED_AFTER_MS;
    return wake.cause !== "poll" || saved?.state.poller?.holder === wake.poller;
  });
}

async function tidy(cluster: Cluster, deadlineMs: number): Promise<void> {
  try {
    await sweepHolds(cluster, deadlineMs);
  } catch (error) {
    log(cluster, "warn", `Could not delete expired holds: ${messageOf(error)}`);
  }
}
