import * as z from "zod";
import type { Change } from "../../holds/change.ts";
import { parseJson, validate } from "../site.ts";
import { bodyText, type Delivery, type HoldingWebhook, instant, pastTime, sized } from "./delivery.ts";

/** What Alertmanager and Grafana have in common. One notification can mix firing and resolved alerts. */
export const alertsSchema = z.object({
  alerts: z
    .array(
      z.object({
        status: z.enum(["firing", "resolved"]),
        fingerprint: z.string().min(1).max(64),
        startsAt: instant,
        endsAt: instant.optional(),
        annotations: z
          .object({ spillway_count: z.string().optional().describe("Replaces the configured count; rounded up.") })
          .nullish(),
      }),
    )
    .max(1000),
});

/**
 * Peers send duplicates and nothing dates a delivery, so an alert's own times put them in order. An alert has one hold
 * however often it starts anew: when it flaps between two notifications, the end of the earlier firing is never sent.
 */
export function alertChanges(webhook: HoldingWebhook, delivery: Delivery): Change[] {
  const { alerts } = validate(alertsSchema, parseJson(bodyText(delivery)));
  return alerts.flatMap(({ status, fingerprint, startsAt, endsAt = startsAt, annotations }): Change | [] => {
    // A firing that starts at the very moment of an end comes after it.
    const order = pastTime(status === "firing" ? startsAt : Math.max(startsAt, endsAt - 1), delivery);
    const endMs = order + webhook.maxDuration;
    const change = { key: fingerprint, order, forgetAtMs: endMs };
    if (status === "resolved") return change;
    // A template that failed gives text or NaN. That must not cost the group's other alerts their holds.
    const count = Math.ceil(Number(annotations?.spillway_count || Number.NaN));
    if (count <= 0) return [];
    const ask = sized(webhook, Number.isFinite(count) ? count : undefined);
    return { ...change, want: { ask, expiresAtMs: Math.min(delivery.nowMs + webhook.duration, endMs), renews: true } };
  });
}
