import { groupBy } from "../model/collections.ts";
import { MINUTE_MS } from "../model/duration.ts";
import type { Scan } from "../model/status.ts";
import { clip } from "../planning/draft.ts";
import type { Proposal } from "../planning/observation.ts";
import { viewPools } from "../planning/pools/view.ts";
import { type Survey, survey, type Timers } from "../planning/shrink/survey.ts";
import type { Cluster } from "./cluster.ts";
import { readState } from "./lease.ts";
import { readDetails, readOverview } from "./observe.ts";
import type { PassResult } from "./pass.ts";
import { scanStore } from "./stores.ts";

const MOST_KEPT = 300;
/** A timer says that a node was unneeded all along, which nobody knows after a gap in the scans this long. */
const LONGEST_GAP_MS = 5 * MINUTE_MS;

export interface Scanned {
  proposal?: Proposal;
  /** How often to scan, given the pools' timers. */
  everyMs: number;
}

export function timersOf(scan: Scan | undefined, nowMs: number): Timers {
  return scan && nowMs - scan.scannedAtMs < LONGEST_GAP_MS ? scan : { unneededSince: {} };
}

/**
 * Reads every pod and saves which nodes are unneeded, with no lease, unless another scan has just done so. It goes on
 * from what the pass `before` it saw, which halves the calls of a quiet minute.
 */
export async function scan(cluster: Cluster, deadlineMs: number, before?: PassResult): Promise<Scanned> {
  const { config, kube } = cluster;
  const store = scanStore(cluster);
  const [{ state }, last] = await Promise.all([
    before?.sight ? before : readState(cluster, deadlineMs),
    store.read(deadlineMs),
  ]);
  const sinceLastMs = kube.now() - (last.value?.scannedAtMs ?? 0);
  // Schedules fire anywhere within their minute, so half the interval has to do.
  const lastEveryMs = last.value?.everyMs ?? 0;
  if (sinceLastMs >= 0 && sinceLastMs < lastEveryMs / 2) return { everyMs: lastEveryMs };

  const sight = before?.sight ?? (await readOverview(cluster, state, deadlineMs));
  const { nowMs } = sight.overview;
  const shrinkable = viewPools(sight.overview, state, config).filter(
    ({ barred, members, min }) =>
      !barred && config.scaleDown.enabled && (members.length > min || members.some(({ phase }) => phase !== "usable")),
  );
  const everyMs = Math.max(2000, Math.min(MINUTE_MS, ...shrinkable.map(({ unneededTimeMs }) => unneededTimeMs / 2)));
  // With nothing that could go, the pods are not worth reading.
  const observation = await readDetails(
    sight,
    shrinkable.length > 0 ? { podsOf: "all", movesPods: true } : { podsOf: [], movesPods: false },
  );
  const found = survey(observation, state, timersOf(last.value, nowMs), config);
  const isFirst = await store.write({ scannedAtMs: nowMs, everyMs, ...summaryOf(found) }, last.version, deadlineMs);
  const { proposal } = found;
  const asksSomething = proposal.start.size + proposal.undo.size > 0 || proposal.consolidation !== undefined;
  return { everyMs, proposal: isFirst && observation.isScanned && asksSomething ? proposal : undefined };
}

function summaryOf({ verdicts, timers }: Survey): Omit<Scan, "scannedAtMs" | "everyMs"> {
  const byReason = groupBy(
    [...verdicts].map(([node, verdict]) => ({ node, ...verdict })),
    ({ reason }) => reason,
  );
  // The rare reasons are the ones that people look for.
  const kept = [...byReason.values()]
    .sort((a, b) => a.length - b.length)
    .flat()
    .slice(0, MOST_KEPT);
  return {
    ...timers,
    keptCounts: Object.fromEntries([...byReason].map(([reason, alike]) => [reason, alike.length])),
    kept: kept.map((verdict) => ({ ...verdict, detail: clip(verdict.detail) })),
  };
}
