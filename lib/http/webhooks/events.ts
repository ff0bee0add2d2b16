import * as z from "zod";
import { lifetime, positive } from "../../config/holds.ts";
import { flag } from "../../config/values.ts";
import type { Change } from "../../holds/change.ts";
import { keySchema } from "../../holds/source.ts";
import { HOUR_MS } from "../../model/duration.ts";
import { parseJson, refusal, validate } from "../site.ts";
import { bodyText, type Delivery, header, type HoldingWebhook, instant, pastTime, sized } from "./delivery.ts";

/** Senders retry for about three days. */
const RETRIES_MS = 96 * HOUR_MS;

const timestamp = instant.optional().describe("When it happened. The hold lasts from then, and a later event wins.");

const wishSchema = z.object({
  key: keySchema.optional().describe("Names the hold. Defaults to the delivery's id."),
  count: positive.optional().describe("Replaces the configured count, up to the source's cap."),
  duration: lifetime.optional().describe("Replaces the configured duration, up to the source's cap."),
  release: flag.default(false),
});

export const bearerEventSchema = wishSchema.extend({ timestamp });
export const standardEventSchema = z.object({ timestamp, data: wishSchema.prefault({}) });

export function bearerChanges(webhook: HoldingWebhook, delivery: Delivery): Change[] {
  const event = validate(bearerEventSchema, parseJson(bodyText(delivery) || "{}"));
  return [toChange(webhook, delivery, event, "Idempotency-Key")];
}

export function standardChanges(webhook: HoldingWebhook, delivery: Delivery): Change[] {
  const { timestamp, data } = validate(standardEventSchema, parseJson(bodyText(delivery)));
  return [toChange(webhook, delivery, { ...data, timestamp }, "webhook-id")];
}

function toChange(
  webhook: HoldingWebhook,
  delivery: Delivery,
  event: z.output<typeof bearerEventSchema>,
  idHeader: string,
): Change {
  const named = event.key ?? header(delivery, idHeader);
  if (!named) throw refusal(400, `Name the hold, so that a repeat is known: send "key" or the header ${idHeader}.`);
  const key = validate(keySchema, named);
  const atMs = pastTime(event.timestamp ?? delivery.nowMs, delivery);
  const forgetAtMs = atMs + Math.max(RETRIES_MS, webhook.maxDuration);
  if (event.release) return { key, order: atMs, forgetAtMs };
  const expiresAtMs = atMs + Math.min(event.duration ?? webhook.duration, webhook.maxDuration);
  // Without a time of its own, a request cannot show that it is newer than what its key already says.
  return { key, order: event.timestamp ?? 0, want: { ask: sized(webhook, event.count), expiresAtMs }, forgetAtMs };
}
