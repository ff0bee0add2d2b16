import type { Clock } from "../platform/platform.ts";

/** One instance of a function. Whatever it waits for comes through its clock, so it can be frozen or killed. */
export class Process implements Clock {
  /** Such as `reconcile-3`. */
  readonly name: string;
  /** How far its clock is ahead of the world's. */
  readonly skewMs: number;
  readonly #clock: Clock;
  readonly #death = new AbortController();
  #frozenUntilMs = 0;

  constructor(name: string, clock: Clock, skewMs = 0) {
    this.name = name;
    this.#clock = clock;
    this.skewMs = skewMs;
  }

  get death(): AbortSignal {
    return this.#death.signal;
  }

  now(): number {
    return this.#clock.now() + this.skewMs;
  }

  after(ms: number, callback: () => void): () => void {
    const fire = (): void => {
      const frozenMs = this.#frozenUntilMs - this.#clock.now();
      if (frozenMs > 0) cancel = this.#clock.after(frozenMs, fire);
      else if (!this.death.aborted) callback();
    };
    let cancel = this.#clock.after(ms, fire);
    return () => cancel();
  }

  freeze(ms: number): void {
    this.#frozenUntilMs = Math.max(this.#frozenUntilMs, this.#clock.now() + ms);
  }

  /** Nothing that it waits for ever comes, so not even its `finally` blocks run. */
  kill(): void {
    this.#death.abort();
  }
}
