import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import { messageOf, type Platform } from "../../platform/platform.ts";
import { failureOf } from "../failure.ts";
import type { Api } from "./api.ts";
import { Cached, waitUntil } from "./cached.ts";
import type { Prices } from "./prices.ts";
import type { ComputeFlavor, KubeFlavor } from "./records.ts";

/** How long a listing waits for what it can do without. The request goes on, and serves the next listing. */
const SHORT_WAIT_MS = 2 * SECOND_MS;
/** How long it waits for what a pool needs to grow from zero. A function that starts cold has no next listing. */
const FIRST_WAIT_MS = 8 * SECOND_MS;
const REQUEST_MS = 30 * SECOND_MS;

export interface Flavor extends KubeFlavor {
  diskGb?: number;
}

interface Reading<Value> {
  value?: Value;
  problem?: string;
}

/** What seldom changes: the region, the flavors and their prices. Pools are still listed when it cannot be read. */
export class Facts {
  readonly #platform: Platform;
  readonly #region: Cached<Reading<string>>;
  readonly #kubeFlavors: Cached<Reading<KubeFlavor[]>>;
  readonly #computeFlavors: Cached<Reading<ComputeFlavor[]>>;
  readonly #prices: Prices;
  readonly #lookedUpAtMs = new Map<string, number>();

  constructor(api: Api, prices: Prices, platform: Platform) {
    this.#platform = platform;
    const needed = { keepMs: HOUR_MS, retryMs: 10 * SECOND_MS };
    this.#region = this.#remember(needed, async (deadlineMs) => (await api.cluster(deadlineMs)).region);
    this.#kubeFlavors = this.#remember(needed, (deadlineMs) => api.kubeFlavors(deadlineMs));
    this.#computeFlavors = this.#remember({ ...needed, retryMs: MINUTE_MS }, async (deadlineMs) =>
      api.computeFlavors(await this.readRegion(deadlineMs), deadlineMs),
    );
    this.#prices = prices;
  }

  /** Reads what is missing or old. */
  async refresh(deadlineMs: number): Promise<void> {
    const { clock } = this.#platform;
    const nowMs = clock.now();
    const read = (fact: Cached<Reading<unknown>>, waitMs: number): Promise<void> =>
      waitUntil(clock, fact.get(nowMs + REQUEST_MS), Math.min(deadlineMs, nowMs + waitMs));
    await Promise.all([
      ...[this.#region, this.#kubeFlavors].map((fact) => read(fact, fact.last ? SHORT_WAIT_MS : FIRST_WAIT_MS)),
      read(this.#computeFlavors, SHORT_WAIT_MS),
      this.#prices.load(deadlineMs),
    ]);
  }

  /** For polling, which must not wait on a call that keeps failing. */
  async warmUp(deadlineMs: number): Promise<void> {
    if (!this.#kubeFlavors.last) await this.refresh(deadlineMs);
  }

  /** The remembered list may be older than a flavor, or have come incomplete. An unknown one is looked for now and then. */
  async lookUp(names: readonly string[], deadlineMs: number): Promise<void> {
    const nowMs = this.#platform.clock.now();
    const unknown = names.filter(
      (name) => !this.flavor(name) && nowMs - (this.#lookedUpAtMs.get(name) ?? 0) > 5 * MINUTE_MS,
    );
    if (unknown.length === 0 || this.#kubeFlavors.last?.problem) return;
    for (const name of unknown) this.#lookedUpAtMs.set(name, nowMs);
    this.#kubeFlavors.expire(this.#kubeFlavors.last);
    this.#computeFlavors.expire(this.#computeFlavors.last);
    await this.refresh(deadlineMs);
  }

  async readRegion(deadlineMs: number): Promise<string> {
    const { value, problem } = await this.#region.get(deadlineMs);
    if (value === undefined) throw new Error(problem);
    return value;
  }

  get region(): string | undefined {
    return this.#region.last?.value;
  }

  flavor(name: string): Flavor | undefined {
    const flavor = this.#kubeFlavors.last?.value?.find((candidate) => candidate.name === name);
    return flavor && { ...flavor, diskGb: this.#computeFlavor(name)?.disk };
  }

  whyUnknown(name: string): string {
    const { value, problem = "no answer in time" } = this.#kubeFlavors.last ?? {};
    return value ? `OVHcloud lists no flavor ${name} for this cluster.` : `The flavors could not be read: ${problem}`;
  }

  pricePerHour(name: string): number | undefined {
    return this.#prices.of(this.#planOf(name));
  }

  /** The catalog is large, so only the plans of this cluster's flavors are saved. */
  async savePrices(deadlineMs: number): Promise<void> {
    const plans = this.#kubeFlavors.last?.value?.map(({ name }) => this.#planOf(name));
    if (plans && this.#computeFlavors.last) await this.#prices.renew(plans, deadlineMs);
  }

  #planOf(name: string): string {
    return this.#computeFlavor(name)?.planCodes?.hourly ?? `${name}.consumption`;
  }

  #computeFlavor(name: string): ComputeFlavor | undefined {
    return this.#computeFlavors.last?.value?.find((candidate) => candidate.name === name);
  }

  /** A failure is remembered too, beside the last good value, so that it does not slow every reading. */
  #remember<Value>(
    { keepMs, retryMs }: { keepMs: number; retryMs: number },
    read: (deadlineMs: number) => Promise<Value>,
  ): Cached<Reading<Value>> {
    const { clock } = this.#platform;
    const cached: Cached<Reading<Value>> = new Cached<Reading<Value>>(clock, async (deadlineMs) => {
      try {
        return { value: { value: await read(deadlineMs) }, untilMs: clock.now() + keepMs };
      } catch (error) {
        const value = cached.last?.value;
        const canWait = value !== undefined || failureOf(error).kind === "denied";
        const waitMs = Math.max(retryMs, canWait ? 5 * MINUTE_MS : 0);
        return { value: { value, problem: messageOf(error) }, untilMs: clock.now() + waitMs };
      }
    });
    return cached;
  }
}
