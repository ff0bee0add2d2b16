import { groupBy, sum } from "../model/collections.ts";
import { HOUR_MS, MINUTE_MS } from "../model/duration.ts";
import type { PodHold } from "../model/hold.ts";
import type { Pod } from "../model/pod.ts";
import { consumedRequest, isOver, type ProvisioningRequest, trueCondition } from "../model/request.ts";
import type { Draft } from "./draft.ts";
import { copies, type Group } from "./grow/groups.ts";
import type { Market } from "./grow/market.ts";
import type { Observation } from "./observation.ts";

const BOOKING_MS = 10 * MINUTE_MS;
const KEPT_MS = 7 * 24 * HOUR_MS;
const TEMPLATE_GRACE_MS = 2 * MINUTE_MS;
/** More pods than any cluster can hold; planning them would only use up the pass. */
const MOST_PODS = 150_000;
/** The reason on `Provisioned=False` while a request's nodes are on their way. */
const PROVISIONING = "CapacityIsProvisioning";

function isProvisioning({ conditions }: ProvisioningRequest): boolean {
  return conditions.some(({ type, reason }) => type === "Provisioned" && reason === PROVISIONING);
}

/**
 * The holds of the requests that have been promised room: each pod set's count, less the request's own scheduled pods.
 * With `andProvisioning`, also of those that are waiting for their nodes.
 */
export function bookingsOf(observation: Observation, andProvisioning = false): Map<ProvisioningRequest, PodHold[]> {
  const promised = observation.requests.filter(
    (request) =>
      !isOver(request) && (trueCondition(request, "Provisioned") || (andProvisioning && isProvisioning(request))),
  );
  const scheduled = promised.length > 0 ? [...observation.podsByNode.values()].flat().filter(consumedRequest) : [];
  const consumers = groupBy(scheduled, (pod) => `${pod.shape.namespace}/${consumedRequest(pod)}`);
  return new Map(
    promised.map((request) => [request, holdsOf(request, consumers.get(`${request.namespace}/${request.name}`) ?? [])]),
  );
}

function holdsOf(request: ProvisioningRequest, consumers: readonly Pod[]): PodHold[] {
  const provisioned = trueCondition(request, "Provisioned");
  const expiresAtMs = provisioned && Date.parse(provisioned.lastTransitionTime) + BOOKING_MS;
  const base = {
    kind: "pods",
    source: "provisioning-request",
    key: `${request.namespace}/${request.name}`,
    sinceMs: request.createdAtMs,
    expiresAtMs,
  } as const;
  const holds = request.podSets.flatMap(({ pod, count }) => (pod ? { ...base, pod, count } : []));
  for (const { shape } of consumers) {
    // Admission may have added to what the template asks, and then the pod is any pod set's.
    const open = holds.filter(({ count }) => count > 0);
    const hold =
      open.find(({ pod }) => JSON.stringify(pod.shape.requests) === JSON.stringify(shape.requests)) ?? open[0];
    if (hold) hold.count--;
  }
  return holds;
}

/** Ends bookings that are used up or expired, and deletes requests that ended long ago. Returns the bookings that stand. */
export function expireRequests(draft: Draft, observation: Observation): Map<ProvisioningRequest, PodHold[]> {
  const bookings = bookingsOf(observation);
  for (const [request, holds] of bookings) {
    const isConsumed = holds.length === request.podSets.length && holds.every(({ count }) => count === 0);
    const provisionedAtMs = Date.parse(trueCondition(request, "Provisioned")?.lastTransitionTime ?? "");
    if (isConsumed)
      answer(draft, request, "BookingExpired", true, "CapacityBookingConsumed", "All its pods are scheduled.");
    else if (!draft.isDue(provisionedAtMs + BOOKING_MS)) continue;
    else
      answer(draft, request, "BookingExpired", true, "CapacityReservationTimeExpired", "Its room is no longer kept.");
    bookings.delete(request);
  }
  for (const request of observation.requests.filter(isOver)) {
    const ended = trueCondition(request, "Failed") ?? trueCondition(request, "Provisioned");
    if (draft.nowMs - Date.parse(ended?.lastTransitionTime ?? "") > KEPT_MS) {
      draft.actions.push({ kind: "delete-request", request, reason: "Expired", detail: "It ended a week ago." });
    }
  }
  for (const uid of observation.isDemandUnknown ? [] : Object.keys(draft.state.requests)) {
    const request = observation.requests.find((candidate) => candidate.uid === uid);
    if (request && trueCondition(request, "Provisioned")) delete draft.state.requests[uid];
    else if (!request || isOver(request)) giveBack(draft, uid);
  }
  return bookings;
}

/** The requests to try in this pass: first those whose nodes are on their way, then the oldest. */
export function openRequests(
  draft: Pick<Draft, "isDue">,
  requests: readonly ProvisioningRequest[],
): ProvisioningRequest[] {
  const isDue = (request: ProvisioningRequest): boolean => {
    const refusal = request.conditions.find(
      ({ type, reason }) => type === "Provisioned" && reason === "CapacityIsNotFound",
    );
    if (!refusal) return true;
    // Waiting as long as the request is old doubles the wait each time, with nothing to save.
    const triedAtMs = Date.parse(refusal.lastTransitionTime);
    return draft.isDue(triedAtMs + Math.min(Math.max(triedAtMs - request.createdAtMs, MINUTE_MS), 10 * MINUTE_MS));
  };
  return requests
    .filter((request) => !isOver(request) && !trueCondition(request, "Provisioned") && isDue(request))
    .sort((a, b) => Number(isProvisioning(b)) - Number(isProvisioning(a)) || a.createdAtMs - b.createdAtMs);
}

/** Gives the request all that it asks for, or nothing. */
export function serveRequest(draft: Draft, market: Market, request: ProvisioningRequest): void {
  const groups = podsOf(draft, request);
  if (!groups) return;
  const { layout, room, purchases } = market;
  const isWhole = (): boolean => groups.every((group) => group.left === 0);
  const start = layout.mark();
  const boughtBefore = purchases.length;

  market.seat(groups);
  const usable = new Set(room.usable);
  if (isWhole() && groups.every(({ seats }) => seats.every((host) => usable.has(host)))) {
    const reason = request.uid in draft.state.requests ? "CapacityIsProvisioned" : "CapacityIsFound";
    answer(draft, request, "Provisioned", true, reason, "Ready nodes have room for all its pods.");
    return;
  }
  if (request.atomic) market.buy(groups, "provisioning-request", true);
  if (isWhole()) {
    const grown = purchases.slice(boughtBefore).map(({ standing }) => standing.pool.id);
    if (grown.length > 0) {
      const saved = (draft.state.requests[request.uid] ??= { startedAtMs: draft.nowMs, pools: [] });
      saved.pools = [...new Set([...saved.pools, ...grown])];
    }
    if (!isProvisioning(request))
      answer(draft, request, "Provisioned", false, PROVISIONING, "Its nodes are on their way.");
    draft.lookAgainIn(Math.min(Math.max(2000, (draft.nowMs - request.createdAtMs) / 20), 15_000));
    return;
  }

  const message = `There is no room for ${sum(groups, (group) => group.left)} of its ${sum(groups, (group) => group.pods.length)} pods.`;
  layout.undo(start);
  giveBack(draft, request.uid);
  if (request.noRetry && !request.atomic) answer(draft, request, "Failed", true, "CapacityIsNotFound", message);
  else answer(draft, request, "Provisioned", false, "CapacityIsNotFound", message);
}

function podsOf(draft: Draft, request: ProvisioningRequest): Group[] | undefined {
  const fail = (reason: string, message: string): undefined => {
    answer(draft, request, "Failed", true, reason, message);
    return undefined;
  };
  if (draft.nowMs - request.createdAtMs > KEPT_MS) return fail("Expired", "It was not provisioned within a week.");
  if (sum(request.podSets, ({ count }) => count) > MOST_PODS)
    return fail("FailedToCreatePods", `It asks for more than ${MOST_PODS} pods.`);
  const unmodelled = request.podSets.find(({ pod }) => pod?.shape.unmodelled)?.pod?.shape.unmodelled;
  if (unmodelled) return fail("FailedToCreatePods", `Its pods cannot be planned: ${unmodelled}`);
  const missing = request.podSets.find(({ pod }) => !pod);
  if (!missing)
    return request.podSets.flatMap(({ pod, count }) =>
      pod ? copies({ ...pod, createdAtMs: request.createdAtMs }, count) : [],
    );
  // Some clients create the request a moment before its templates.
  if (draft.nowMs - request.createdAtMs > TEMPLATE_GRACE_MS)
    return fail("FailedToCreatePods", `PodTemplate ${missing.templateName} does not exist.`);
  draft.lookAgainIn(2000);
  return undefined;
}

/** Whatever came, or still comes, for a request that cannot be completed is surplus. */
function giveBack(draft: Draft, uid: string): void {
  const { startedAtMs = 0, pools = [] } = draft.state.requests[uid] ?? {};
  for (const poolId of pools) draft.markSurplus(poolId, startedAtMs);
  delete draft.state.requests[uid];
}

function answer(
  draft: Draft,
  request: ProvisioningRequest,
  type: string,
  isTrue: boolean,
  reason: string,
  message: string,
): void {
  const lastTransitionTime = new Date(draft.nowMs).toISOString().replace(/\.\d+/, "");
  const accepted = trueCondition(request, "Accepted") ?? {
    type: "Accepted",
    status: "True",
    reason: "Accepted",
    message: "Spillway serves this request.",
    lastTransitionTime,
  };
  const others = request.conditions.filter((condition) => condition.type !== type && condition.type !== "Accepted");
  const conditions = [
    accepted,
    ...others,
    { type, status: isTrue ? "True" : "False", reason, message, lastTransitionTime },
  ];
  draft.actions.push({ kind: "answer-request", request, conditions, reason, detail: message });
}
