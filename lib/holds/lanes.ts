import { digest } from "../model/digest.ts";
import type { Clock } from "../platform/platform.ts";

/**
 * Waits for work that another request began, but not past that work's deadline. In a Worker, the work of a request
 * that was cut off never settles, and a request that waits with no timer of its own is ended as hung.
 */
export function follow(clock: Clock, work: Promise<unknown>, deadlineMs: number): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(Math.max(0, deadlineMs - clock.now()), () => resolve(undefined));
    void work.then(resolve, reject).finally(cancel);
  });
}

/**
 * Runs work in sixteen lanes, by key. A burst that opened a connection for each delivery would spend all its time on
 * TLS handshakes and save nothing.
 */
export class Lanes {
  readonly #clock: Clock;
  readonly #last = new Map<string, { over: Promise<unknown>; deadlineMs: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  run<Value>(key: string, deadlineMs: number, work: () => Promise<Value>): Promise<Value> {
    const lane = digest(key, 1);
    const ahead = this.#last.get(lane);
    const result = ahead ? follow(this.#clock, ahead.over, ahead.deadlineMs).then(work) : work();
    // Its failure is its own caller's to handle.
    this.#last.set(lane, { over: result.catch(() => {}), deadlineMs });
    return result;
  }
}
