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
        annotations: z
          .object({ spillway_count: z.string().optional().describe("Replaces the configured count; rounded up.") })
          .nullish(),
      }),
    )
    .max(1000),
});

/** Peers send duplicates and nothing dates a delivery, so one firing is known by its fingerprint and its start. */
export function alertChanges(webhook: HoldingWebhook, delivery: Delivery): Change[] {
  const { alerts } = validate(alertsSchema, parseJson(bodyText(delivery)));
  return alerts.flatMap(({ status, fingerprint, startsAt, annotations }): Change | [] => {
    const endMs = pastTime(startsAt, delivery) + webhook.maxDuration;
    const change = { key: `${fingerprint}@${new Date(startsAt).toISOString()}`, order: 0, forgetAtMs: endMs };
    if (status === "resolved") return change;
    // A template that failed gives text or NaN. That must not cost the group's other alerts their holds.
    const count = Math.ceil(Number(annotations?.spillway_count || Number.NaN));
    if (count <= 0) return [];
    const ask = sized(webhook, Number.isFinite(count) ? count : undefined);
    return { ...change, want: { ask, expiresAtMs: Math.min(delivery.nowMs + webhook.duration, endMs), renews: true } };
  });
}
