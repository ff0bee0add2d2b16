import { digest } from "../../model/digest.ts";
import { SECOND_MS } from "../../model/duration.ts";
import { type Failure, isLive, type Pool } from "../../model/pool.ts";
import type { Clock } from "../../platform/platform.ts";
import type { OrderTrace } from "../../reconcile/provider.ts";
import { classify } from "./failures.ts";
import { scoped } from "./scopes.ts";
import type { PoolService, WorkRequest } from "./service.ts";

/** A long resize gathers a work request for each retry, and the newest few say all there is to say. */
const MOST_READ = 4;

/** Where a resize's work requests begin, on OCI's clock, and the older ones that are too close to tell by time. */
interface Receipt {
  sinceMs: number;
  older: string[];
}

export function hasShortfall(pool: Pool): boolean {
  return pool.instances.filter(isLive).length < pool.target;
}

function isRecent(request: WorkRequest, sinceMs: number): boolean {
  return request.timeAccepted >= sinceMs - SECOND_MS;
}

/**
 * `before` is the list from just before the resize. When the pool was still short then, the launches under way
 * belong to the same shortfall, so their failure counts too.
 */
export function writeReceipt(serverMs: number, before: readonly WorkRequest[], wasShort: boolean): string {
  const carried = before.filter(({ status }) => wasShort && (status === "ACCEPTED" || status === "IN_PROGRESS"));
  const sinceMs = Math.min(serverMs, ...carried.map(({ timeAccepted }) => timeAccepted));
  const older = before.filter((request) => isRecent(request, sinceMs) && !carried.includes(request));
  return [sinceMs, ...older.map(({ id }) => digest(id, 6))].join(" ");
}

function readReceipt(text = ""): Receipt | undefined {
  const [since, ...older] = text.split(" ");
  return Number(since) ? { sinceMs: Number(since), older } : undefined;
}

/** Newest first. Without a receipt, only the newest are surely about the present shortfall. */
function requestsOfResize(all: readonly WorkRequest[], receipt: Receipt | undefined, sinceMs: number): WorkRequest[] {
  const recent = all
    .filter((request) => isRecent(request, receipt?.sinceMs ?? sinceMs))
    .filter(({ id }) => !receipt?.older.includes(digest(id, 6)))
    .toSorted((a, b) => b.timeAccepted - a.timeAccepted);
  return receipt ? recent : recent.filter(({ timeAccepted }) => timeAccepted === recent[0]?.timeAccepted);
}

/** Why the pool is short, from the errors of this resize's work requests. */
export async function launchFailure(
  { service, ocid, clock }: { service: PoolService; ocid: string; clock: Clock },
  pool: Pool,
  { receipt, ageMs = Infinity }: OrderTrace,
  deadlineMs: number,
): Promise<Failure | undefined> {
  const known = readReceipt(receipt);
  // An instance pool that is not SCALING has not begun on this shortfall, so its newest launch is an old one.
  if (!known && service.kind === "oci-instance-pool" && !pool.shrinkBarred) return undefined;
  const askedAtMs = clock.now();
  const { value: all, serverMs } = await service.launches(ocid, deadlineMs);
  const suspects = requestsOfResize(all, known, serverMs - ageMs - (clock.now() - askedAtMs))
    .filter(({ status }) => status === "IN_PROGRESS" || status === "FAILED")
    .slice(0, MOST_READ);
  const lists = await Promise.all(
    suspects.map(async ({ id, status }) => {
      const errors = await service.errors(id, deadlineMs);
      return errors.length === 0 && status === "FAILED" ? [{ message: `Work request ${id} failed` }] : errors;
    }),
  );
  const failures = lists.flat().map(classify);
  const failure = failures.find(({ kind }) => kind !== "rejected") ?? failures[0];
  return failure && scoped(failure, pool.scopes);
}
