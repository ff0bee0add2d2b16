import type { Clock } from "../platform/platform.ts";
import type { Queue, Wake } from "../reconcile/queue.ts";

const DELIVERY_MS = 20;
const RETRY_AFTER_MS = 10_000;
const DELIVERIES = 3;

interface Message {
  wake: Wake;
  deliveries: number;
}

/** A hosted queue: at least once, in batches, to as many invocations as it takes. */
export class SimulatedQueue implements Queue {
  readonly sent: Wake[] = [];
  /** The extra delay of each copy of a message that is delivered: none loses it, and two repeat it. */
  copies: (wake: Wake) => number[] = () => [0];
  readonly #clock: Clock;
  readonly #consume: (wakes: Wake[]) => Promise<boolean>;
  #batch: Message[] = [];

  /** `consume` says whether the batch was answered. */
  constructor(clock: Clock, consume: (wakes: Wake[]) => Promise<boolean>) {
    this.#clock = clock;
    this.#consume = consume;
  }

  send(wake: Wake, delayMs = 0): Promise<void> {
    this.sent.push(wake);
    for (const lateMs of this.copies(wake)) this.#post({ wake, deliveries: 0 }, delayMs + lateMs);
    return Promise.resolve();
  }

  #post(message: Message, delayMs: number): void {
    this.#clock.after(delayMs, () => {
      if (this.#batch.push(message) === 1) this.#clock.after(DELIVERY_MS, () => void this.#deliver());
    });
  }

  async #deliver(): Promise<void> {
    const batch = this.#batch;
    this.#batch = [];
    if (await this.#consume(batch.map(({ wake }) => wake))) return;
    for (const { wake, deliveries } of batch) {
      if (deliveries + 1 < DELIVERIES) this.#post({ wake, deliveries: deliveries + 1 }, RETRY_AFTER_MS);
    }
  }
}
