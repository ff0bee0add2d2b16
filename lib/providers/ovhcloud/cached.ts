import type { Clock } from "../../platform/platform.ts";
import { ProviderError } from "../failure.ts";

export interface Expiring<Value> {
  value: Value;
  untilMs: number;
}

/** A value kept in warm memory. Callers that need it at the same moment share one load. */
export class Cached<Value> {
  readonly #clock: Clock;
  readonly #load: (deadlineMs: number) => Promise<Expiring<Value>>;
  #kept?: Expiring<Value>;
  #loading?: Expiring<Promise<Value>>;

  constructor(clock: Clock, load: (deadlineMs: number) => Promise<Expiring<Value>>) {
    this.#clock = clock;
    this.#load = load;
  }

  /** However old. */
  get last(): Value | undefined {
    return this.#kept?.value;
  }

  async get(deadlineMs: number): Promise<Value> {
    const nowMs = this.#clock.now();
    if (this.#kept && nowMs < this.#kept.untilMs) return this.#kept.value;
    // A load past its deadline may belong to an invocation that was stopped, and never settle.
    if (this.#loading && nowMs < this.#loading.untilMs) return this.#join(this.#loading.value, deadlineMs);
    const value = this.#load(deadlineMs)
      .then((loaded) => (this.#kept = loaded).value)
      .finally(() => (this.#loading = undefined));
    this.#loading = { value, untilMs: deadlineMs };
    return value;
  }

  /** Leaves a newer value alone, so that calls refused together renew once. */
  expire(value: Value | undefined): void {
    if (this.#kept && this.#kept.value === value) this.#kept.untilMs = 0;
  }

  #join(loading: Promise<Value>, deadlineMs: number): Promise<Value> {
    return new Promise((resolve, reject) => {
      const cancel = this.#clock.after(deadlineMs - this.#clock.now(), () =>
        reject(new ProviderError("throttled", "OVHcloud did not answer in time")),
      );
      void loading.then(resolve, reject).finally(cancel);
    });
  }
}

/** Waits for the work to end either way, but not past `untilMs`. It is not stopped. */
export function waitUntil(clock: Clock, work: Promise<unknown>, untilMs: number): Promise<void> {
  return new Promise((resolve) => {
    const cancel = clock.after(untilMs - clock.now(), resolve);
    void Promise.allSettled([work]).then(() => {
      cancel();
      resolve();
    });
  });
}
