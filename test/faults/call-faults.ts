import { type Call, type Fault, isCloudCall } from "../../lib/simulation/faults.ts";
import type { Dice } from "./dice.ts";

const MALFORMED = ["", "null", '{"unexpected":true}', "<html><body>Bad gateway</body></html>"];

function refusal(status: number, headers = {}) {
  return { status, headers, body: JSON.stringify({ code: "Simulated", message: `A simulated ${status}` }) };
}

/** What can happen to one call. Undefined where it cannot happen to that call. */
export const CALL_FAULTS: Record<string, (dice: Dice, call: Call) => Fault | undefined> = {
  "death before a call": () => ({ kind: "kill-before" }),
  "death after a call": () => ({ kind: "kill-after" }),
  "freeze past the lease": (dice) => ({ kind: "freeze", ms: dice.seconds(10, 90) }),
  "lost reply": () => ({ kind: "lose-reply" }),
  "slow reply": (dice) => ({ kind: "slow", ms: dice.seconds(1, 8) }),
  "refused connection": () => ({ kind: "disconnect" }),
  "hung connection": () => ({ kind: "hang" }),
  "status 409": (_, { method }) => (method === "GET" ? undefined : { kind: "refuse", reply: refusal(409) }),
  "status 429": (dice) => ({ kind: "refuse", reply: refusal(429, dice.pick([{}, { "retry-after": "2" }])) }),
  "status 5xx": (dice) => ({ kind: "refuse", reply: refusal(dice.pick([500, 502, 503])) }),
  "status 5xx after the effect": (dice) => ({ kind: "replace-reply", reply: refusal(dice.pick([500, 504])) }),
  "cut body": () => ({ kind: "cut-body" }),
  "malformed body": (dice) => ({ kind: "replace-reply", reply: { status: 200, body: dice.pick(MALFORMED) } }),
};

/** A Kubernetes read that names no resourceVersion is never stale, and that covers Cluster API. */
export function mayBeStale(call: Call): boolean {
  return call.method === "GET" && isCloudCall(call) && !call.url.pathname.startsWith("/apis/");
}

/** What can happen to one message, as the delays of its copies. Delaying one also reorders it. */
export const MESSAGE_FAULTS: Record<string, (dice: Dice) => number[]> = {
  "lost message": () => [],
  "repeated message": (dice) => [0, dice.pick([25, 60, dice.seconds(1, 30)])],
  "late, reordered message": (dice) => [dice.seconds(1, 70)],
};
