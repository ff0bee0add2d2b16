import type { Clock } from "../../platform/platform.ts";

/** Remembers what was loaded, for a while. A load that throws is not remembered. */
export class Cache<Value> {
  readonly #entries = new Map<string, { value: Value; untilMs: number }>();
  readonly #loading = new Map<string, { work: Promise<Value>; deadlineMs: number }>();
  readonly #clock: Clock;
  readonly #lifetimeMs: number;

  constructor(clock: Clock, lifetimeMs: number) {
    this.#clock = clock;
    this.#lifetimeMs = lifetimeMs;
  }

  /** What was last loaded, however long ago. */
  last(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  async get(key: string, deadlineMs: number, load: () => Promise<Value>): Promise<Value> {
    const entry = this.#entries.get(key);
    if (entry && entry.untilMs > this.#clock.now()) return entry.value;
    // Only callers with one deadline share a load: another invocation's may be frozen, or outlast this one.
    const loading = this.#loading.get(key);
    if (loading?.deadlineMs === deadlineMs) return loading.work;
    const work = load();
    this.#loading.set(key, { work, deadlineMs });
    try {
      const value = await work;
      this.#entries.set(key, { value, untilMs: this.#clock.now() + this.#lifetimeMs });
      return value;
    } finally {
      this.#loading.delete(key);
    }
  }
}
