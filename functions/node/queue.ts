import type { Clock } from "../../lib/platform/platform.ts";
import type { Queue, Wake } from "../../lib/reconcile/queue.ts";

/** A cluster has one poller, which overlaps its successor, and one scan. That leaves a place for wake-ups. */
const INVOCATIONS_PER_CLUSTER = 4;
/** After these, the next minute's schedule is the retry. */
const RETRY_DELAYS_MS = [500, 2000, 8000];

interface Message {
  wake: Wake;
  failures: number;
}

interface Lane {
  /** One message for each cause and poller, since a later one says all that an earlier one does. */
  waiting: Map<string, Message>;
  running: number;
}

/** The queue of `spillway run`. It hands each cluster's waiting messages to `consume` as one batch. */
export class EmbeddedQueue implements Queue {
  readonly #clock: Clock;
  readonly #consume: (cluster: string, wakes: Wake[]) => Promise<void>;
  readonly #lanes = new Map<string, Lane>();
  readonly #invocations = new Set<Promise<void>>();
  #isClosed = false;

  /** A batch is retried when `consume` rejects. */
  constructor(clock: Clock, consume: (cluster: string, wakes: Wake[]) => Promise<void>) {
    this.#clock = clock;
    this.#consume = consume;
  }

  send(wake: Wake, delayMs = 0): Promise<void> {
    this.#post({ wake, failures: 0 }, delayMs);
    return Promise.resolve();
  }

  /** Delivers nothing more, and resolves once the running invocations have ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#invocations);
  }

  #post(message: Message, delayMs: number): void {
    if (this.#isClosed) return;
    if (delayMs > 0) {
      this.#clock.after(delayMs, () => this.#post(message, 0));
      return;
    }
    const { cluster, cause, poller, atMs } = message.wake;
    const lane = this.#lanes.get(cluster) ?? { waiting: new Map<string, Message>(), running: 0 };
    this.#lanes.set(cluster, lane);
    const key = `${cause}/${poller}`;
    if (atMs >= (lane.waiting.get(key)?.wake.atMs ?? atMs)) lane.waiting.set(key, message);
    // Messages that are sent in one go travel as one batch.
    queueMicrotask(() => this.#deliver(cluster, lane));
  }

  #deliver(cluster: string, lane: Lane): void {
    if (this.#isClosed || lane.waiting.size === 0 || lane.running === INVOCATIONS_PER_CLUSTER) return;
    const batch = [...lane.waiting.values()];
    const wakes = batch.map(({ wake }) => wake);
    lane.waiting.clear();
    lane.running++;
    const invocation = this.#consume(cluster, wakes)
      .catch(() => this.#retry(batch))
      .finally(() => {
        this.#invocations.delete(invocation);
        lane.running--;
        this.#deliver(cluster, lane);
      });
    this.#invocations.add(invocation);
  }

  #retry(batch: Message[]): void {
    for (const { wake, failures } of batch) {
      const delayMs = RETRY_DELAYS_MS[failures];
      if (delayMs !== undefined) this.#post({ wake, failures: failures + 1 }, delayMs);
    }
  }
}
