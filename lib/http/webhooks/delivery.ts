import * as z from "zod";
import type { Ask } from "../../config/holds.ts";
import type { WebhookConfig } from "../../config/http.ts";
import { MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import { refusal } from "../site.ts";

/** How far a sender's clock and ours may differ. */
const TOLERANCE_MS = 5 * MINUTE_MS;

export interface Delivery {
  request: Request;
  /** As it came, which is what a signature covers. */
  body: Uint8Array;
  nowMs: number;
}

/** A source that config maps to a hold. */
export type HoldingWebhook = WebhookConfig & { hold: Ask };

/** An RFC 3339 time, as milliseconds. */
export const instant = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));

export function header({ request }: Delivery, name: string): string {
  return request.headers.get(name) ?? "";
}

export function bodyText({ body }: Delivery): string {
  return new TextDecoder().decode(body);
}

/** Whether a signed time, in Unix seconds, is near enough to rule out a replay. */
export function isRecent(seconds: string, { nowMs }: Delivery): boolean {
  return Math.abs(Number(seconds) * SECOND_MS - nowMs) <= TOLERANCE_MS;
}

/** An event from the future would outlast its caps, and outrank every real one after it. */
export function pastTime(atMs: number, { nowMs }: Delivery): number {
  if (atMs <= nowMs + TOLERANCE_MS) return atMs;
  throw refusal(400, `The event is dated ${new Date(atMs).toISOString()}, in the future. Check the sender's clock.`);
}

/** The configured hold with the sender's count, cut to the source's cap: part of a need is better met than none. */
export function sized({ hold, maxNodes, maxPods }: HoldingWebhook, count: number | undefined): Ask {
  if (count === undefined) return hold;
  return "nodes" in hold ? { ...hold, nodes: Math.min(count, maxNodes) } : { ...hold, pods: Math.min(count, maxPods) };
}
