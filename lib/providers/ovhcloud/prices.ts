import * as z from "zod";
import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";
import { Store } from "../../kubernetes/store.ts";
import { digest } from "../../model/digest.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import type { Platform } from "../../platform/platform.ts";
import type { ProviderContext } from "../context.ts";
import { attempt } from "../failure.ts";
import { Cached, waitUntil } from "./cached.ts";
import { readPrices } from "./catalog.ts";
import type { Endpoints } from "./endpoints.ts";

const KEEP_MS = 24 * HOUR_MS;
const RETRY_MS = 10 * MINUTE_MS;
const REQUEST_MS = 15 * SECOND_MS;
const STORE_WAIT_MS = SECOND_MS;

const listSchema = z.object({ byPlan: z.record(z.string(), z.number()), renewAtMs: z.number() });
type PriceList = z.output<typeof listSchema>;

/** Hourly prices by plan code. They are saved in the cluster, since a function may not live to see the catalog arrive. */
export class Prices {
  readonly #platform: Platform;
  readonly #store?: Store<PriceList>;
  /** Undefined after a failure. */
  readonly #catalog: Cached<Map<string, number> | undefined>;
  #saved?: PriceList;

  constructor(
    { clusterId }: OvhcloudConfig,
    endpoints: Endpoints,
    { platform, kube, stateNamespace }: ProviderContext,
  ) {
    this.#platform = platform;
    const name = `spillway-prices-${digest([clusterId, endpoints.subsidiary], 8)}`;
    this.#store = stateNamespace ? new Store(kube, stateNamespace, name, listSchema) : undefined;
    this.#catalog = new Cached(platform.clock, async (deadlineMs) => {
      const read = await attempt(() => readPrices(endpoints, platform, deadlineMs));
      return {
        value: read.ok ? read.value : undefined,
        untilMs: platform.clock.now() + (read.ok ? KEEP_MS : RETRY_MS),
      };
    });
  }

  of(plan: string): number | undefined {
    return this.#saved?.byPlan[plan] ?? this.#catalog.last?.get(plan);
  }

  /** Waits a moment for the saved list. Without one, the catalog shows in the first listing after it arrives. */
  async load(deadlineMs: number): Promise<void> {
    if (this.#saved) return;
    const { clock } = this.#platform;
    const load = async (): Promise<void> => {
      this.#saved = (await this.#store?.read(deadlineMs))?.value ?? this.#saved;
      if (!this.#saved) void Promise.allSettled([this.#catalog.get(clock.now() + REQUEST_MS)]);
    };
    await waitUntil(clock, load(), Math.min(deadlineMs, clock.now() + STORE_WAIT_MS));
  }

  /** Saves the prices of `plans` once a day. A failure is saved too, so that cold starts do not each try again. */
  async renew(plans: readonly string[], deadlineMs: number): Promise<void> {
    const { clock } = this.#platform;
    const isFresh = (): boolean => clock.now() < (this.#saved?.renewAtMs ?? 0);
    if (!this.#store || isFresh()) return;
    const { value, version } = await this.#store.read(deadlineMs);
    this.#saved = value;
    if (isFresh()) return;
    const catalog = await this.#catalog.get(Math.min(deadlineMs - SECOND_MS, clock.now() + REQUEST_MS));
    const priced = [...(catalog ?? [])].filter(([plan]) => plans.includes(plan));
    const list = catalog
      ? { byPlan: Object.fromEntries(priced), renewAtMs: clock.now() + KEEP_MS }
      : { byPlan: value?.byPlan ?? {}, renewAtMs: clock.now() + RETRY_MS };
    if (await this.#store.write(list, version, deadlineMs)) this.#saved = list;
  }
}
