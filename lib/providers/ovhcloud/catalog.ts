import * as z from "zod";
import type { Platform } from "../../platform/platform.ts";
import type { Endpoints } from "./endpoints.ts";
import { ask, jsonOf, parse, refusalOf } from "./replies.ts";

const MICROCENTS_PER_UNIT = 1e8;

const pricing = z.object({ price: z.number(), intervalUnit: z.string().nullish() });
const catalog = z.object({ addons: z.array(z.object({ planCode: z.string(), pricings: z.array(pricing).catch([]) })) });

/** Hourly prices by plan code. The public catalog is large, and nothing else of it is kept. */
export async function readPrices(
  { api, subsidiary }: Endpoints,
  platform: Platform,
  deadlineMs: number,
): Promise<Map<string, number>> {
  const path = `/order/catalog/public/cloud?ovhSubsidiary=${encodeURIComponent(subsidiary)}`;
  const reply = await ask(platform, api + path, { method: "GET", headers: { Accept: "application/json" } }, deadlineMs);
  if (reply.status !== 200) throw refusalOf({ method: "GET", path }, reply);
  const prices = new Map<string, number>();
  for (const { planCode, pricings } of parse(catalog, jsonOf(reply), "prices").addons) {
    const hourly = pricings.find(({ price, intervalUnit }) => price > 0 && intervalUnit !== "month");
    if (hourly) prices.set(planCode, hourly.price / MICROCENTS_PER_UNIT);
  }
  return prices;
}
