import type * as z from "zod";
import { holdRequestSchema } from "../holds/source.ts";
import { formatDuration, HOUR_MS, MINUTE_MS, SECOND_MS } from "../model/duration.ts";
import type { Cluster } from "../reconcile/cluster.ts";
import { describeCall, type Faults, isAction } from "./faults.ts";
import { Violation } from "./invariants/checker.ts";
import { findUnrest } from "./invariants/rest.ts";
import { Outcomes } from "./outcomes.ts";
import { HTTP_TOKEN, type StageOptions } from "./stage.ts";

/** Longer than the schedule's period, so that it holds a whole pass. */
const QUIET_MS = 70 * SECOND_MS;
const LOOK_EVERY_MS = 10 * SECOND_MS;

export interface WorldOptions extends StageOptions {
  /** When false, no function runs until the scenario calls `functions.start`, `functions.wake` or `command`. */
  scheduled?: boolean;
}

/** A stage on which time passes. Every run throws as soon as one of the first five invariants is broken. */
export class World extends Outcomes {
  #isDue: boolean;

  constructor(options: WorldOptions = {}) {
    super(options);
    this.#isDue = options.scheduled ?? true;
  }

  get faults(): Faults {
    return this.wire.faults;
  }

  async runFor(ms: number): Promise<void> {
    await this.#run(ms, () => false);
  }

  /** Returns how long it took, and throws if it does not happen in time. */
  async runUntil(hasHappened: () => unknown, withinMs = HOUR_MS): Promise<number> {
    const startMs = this.clock.now();
    await this.#run(withinMs, () => Boolean(hasHappened()));
    if (!hasHappened()) throw new Error(`Still false after ${formatDuration(withinMs)}: ${String(hasHappened)}`);
    return this.clock.now() - startMs;
  }

  /** Invariant 6: ends the lasting faults of the network and the queue, and runs until a whole pass has found nothing to do. */
  async settle(withinMs = 2 * HOUR_MS): Promise<void> {
    this.faults.endLasting();
    this.functions.queue.copies = () => [0];
    const endMs = this.clock.now() + withinMs;
    let unrest = ["the time ran out before a whole pass"];
    for (let restsSinceMs = this.clock.now(); this.clock.now() - restsSinceMs < QUIET_MS;) {
      if (this.clock.now() >= endMs) throw new Violation(6, `after ${formatDuration(withinMs)}, ${unrest.join("; ")}`);
      const known = this.wire.calls.length;
      await this.runFor(LOOK_EVERY_MS);
      const actions = this.wire.calls.slice(known).filter(isAction);
      const found = [...findUnrest(this.checker.ledger), ...actions.map((call) => `it sent ${describeCall(call)}`)];
      if (found.length > 0) [unrest, restsSinceMs] = [found, this.clock.now()];
    }
  }

  /** Runs what a command could, such as `preview` or `runPass`, while time passes. */
  command<Value>(work: (cluster: Cluster, deadlineMs: number) => Promise<Value>): Promise<Value> {
    return this.#finish(this.functions.command(work));
  }

  /** Calls the webhook function, with the config's token unless `headers` are given. */
  request(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { authorization: `Bearer ${HTTP_TOKEN}`, "content-type": "application/json" };
    return this.#finish(this.functions.serve(new Request(`http://127.0.0.1${path}`, { headers, ...init })));
  }

  /** Asks for a hold over HTTP. One that is made any other way turns off the check of invariant 1. */
  hold(key: string, request: z.input<typeof holdRequestSchema>): Promise<Response> {
    const { ask, duration } = holdRequestSchema.parse(request);
    // A slow call starts the hold late.
    this.checker.demand.declareHold(ask, this.clock.now() + duration + MINUTE_MS);
    return this.request(`/holds/${encodeURIComponent(key)}`, { method: "PUT", body: JSON.stringify(request) });
  }

  deleteState(): void {
    const { stateNamespace } = this.config.cluster;
    for (const { metadata } of this.cluster.list("ConfigMap", stateNamespace)) {
      this.cluster.remove("ConfigMap", `${stateNamespace}/${metadata.name}`);
    }
  }

  async #finish<Value>(work: Promise<Value>): Promise<Value> {
    let isOver = false;
    const mark = (): boolean => (isOver = true);
    work.then(mark, mark);
    await this.runUntil(() => isOver);
    return work;
  }

  async #run(ms: number, isDone: () => boolean): Promise<void> {
    if (this.#isDue) this.functions.start();
    this.#isDue = false;
    const { violations } = this.checker;
    await this.clock.run(ms, () => violations.length > 0 || isDone());
    const [violation] = violations.splice(0);
    if (violation) throw violation;
  }
}
