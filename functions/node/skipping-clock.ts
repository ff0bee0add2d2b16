import type { Clock } from "../../lib/platform/platform.ts";

/**
 * A clock that can skip past every deadline. Work on it ends as a function does that was frozen for too long: waits
 * end, calls in flight are given up, and no new call is sent.
 */
export class SkippingClock implements Clock {
  readonly #clock: Clock;
  readonly #pending = new Set<() => void>();
  #skippedMs = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  now(): number {
    return this.#clock.now() + this.#skippedMs;
  }

  after(ms: number, callback: () => void): () => void {
    const fire = (): void => {
      cancel();
      callback();
    };
    const cancelTimer = this.#clock.after(this.#skippedMs > 0 ? 0 : ms, fire);
    const cancel = (): void => {
      cancelTimer();
      this.#pending.delete(fire);
    };
    this.#pending.add(fire);
    return cancel;
  }

  skip(ms: number): void {
    this.#skippedMs += ms;
    for (const fire of this.#pending) fire();
  }
}
