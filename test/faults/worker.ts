import { createPrivateKey, type KeyObject, Sign } from "node:crypto";
import type { Safeguard } from "./safeguards.ts";
import { TRAPS } from "./traps.ts";
import { failureOf, type Outcome, runTrial } from "./trial.ts";

/** A seed, or the trap for a safeguard. */
export type Job = number | Safeguard;
export type Result = Omit<Outcome, "trace"> & { job: Job };

// Every pass meets several 404s, and taking their stacks is slow. A replay runs outside the workers, and has stacks.
Error.stackTraceLimit = 0;

// Oracle's signer passes its key as text for each request, and parsing that takes far longer than signing.
const keys = new Map<string, KeyObject>();
const sign: (key: KeyObject) => Buffer = Reflect.get(Sign.prototype, "sign");
Object.assign(Sign.prototype, {
  sign(pem: Buffer) {
    const key = keys.get(pem.toString()) ?? createPrivateKey(pem);
    keys.set(pem.toString(), key);
    return sign.call(this, key);
  },
});

async function perform(job: Job): Promise<Result> {
  if (typeof job === "number") return { job, ...(await runTrial(job)) };
  return { job, failure: await failureOf(TRAPS[job]()), faults: [], actions: [] };
}

process.on("message", (job: Job) => void perform(job).then((result) => process.send?.(result)));
process.send?.("ready");
