import { setImmediate as nextTurn } from "node:timers/promises";
import type { Clock } from "../platform/platform.ts";

interface Timer {
  atMs: number;
  callback: () => void;
}

/**
 * Time that jumps to the next timer once all promises have settled. Work that waits on anything but this clock and
 * promises, such as WebCrypto or a real socket, is not waited for and would make a run depend on the machine.
 */
export class VirtualClock implements Clock {
  #nowMs: number;
  /** Latest first, so that the next one is popped. */
  readonly #timers: Timer[] = [];

  constructor(startMs = Date.UTC(2027, 0, 4, 9)) {
    this.#nowMs = startMs;
  }

  now(): number {
    return this.#nowMs;
  }

  after(ms: number, callback: () => void): () => void {
    const timer: Timer = { atMs: this.#nowMs + Math.max(0, Math.ceil(ms)), callback };
    this.#timers.splice(this.#timers.findLastIndex((other) => other.atMs > timer.atMs) + 1, 0, timer);
    return () => {
      const index = this.#timers.lastIndexOf(timer);
      if (index >= 0) this.#timers.splice(index, 1);
    };
  }

  /** Runs for `ms`, or until `isDone`, which is asked after every step. */
  async run(ms: number, isDone: () => boolean = () => false): Promise<void> {
    const endMs = this.#nowMs + ms;
    for (await nextTurn(); !isDone(); await nextTurn()) {
      const next = this.#timers.at(-1);
      if (!next || next.atMs > endMs) {
        this.#nowMs = endMs;
        return;
      }
      this.#timers.pop();
      this.#nowMs = next.atMs;
      next.callback();
    }
  }

  /** Lets time pass until `work` has settled, for an hour at most. */
  async finish<Value>(work: Promise<Value>): Promise<Value> {
    let settled = false;
    const mark = (): boolean => (settled = true);
    work.then(mark, mark);
    await this.run(3_600_000, () => settled);
    if (!settled) throw new Error("The work was still waiting after an hour of virtual time");
    return work;
  }
}
