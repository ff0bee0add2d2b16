import type { Receipt } from "../holds/source.ts";
import { SECOND_MS } from "../model/duration.ts";
import { messageOf } from "../platform/platform.ts";
import { type Site, wake } from "./site.ts";

const BURST_PACE_MS = 2 * SECOND_MS;

/** Asks for a pass when holds have changed: at once, then at a pace while a burst lasts, and when its last one is saved. */
export class Waker {
  readonly #site: Site;
  #saving = 0;
  #isOwed = false;
  #wokeAtMs = -Infinity;

  constructor(site: Site) {
    this.#site = site;
  }

  async after(saving: Promise<Receipt>): Promise<Receipt> {
    this.#saving++;
    try {
      const receipt = await saving;
      this.#isOwed ||= receipt.outcome === "held" || receipt.outcome === "released";
      return receipt;
    } finally {
      this.#saving--;
      await this.#wakeIfDue();
    }
  }

  async #wakeIfDue(): Promise<void> {
    const { config, platform } = this.#site;
    const nowMs = platform.clock.now();
    if (!this.#isOwed || (this.#saving > 0 && nowMs < this.#wokeAtMs + BURST_PACE_MS)) return;
    this.#isOwed = false;
    this.#wokeAtMs = nowMs;
    try {
      await wake(this.#site);
    } catch (error) {
      // The hold is not lost with it: the next scheduled pass finds it.
      const fields = { cluster: config.cluster.name, error: messageOf(error) };
      platform.log({ level: "warn", message: "A hold was saved, but its wake-up could not be queued", fields });
    }
  }
}
