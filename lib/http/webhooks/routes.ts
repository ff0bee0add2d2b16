import { Hono } from "hono";
import type { Change } from "../../holds/change.ts";
import type { HoldSource, Receipt } from "../../holds/source.ts";
import { deadline, refusal, type Site, wake } from "../site.ts";
import type { Waker } from "../waker.ts";
import { alertChanges } from "./alerts.ts";
import type { Delivery, HoldingWebhook } from "./delivery.ts";
import { bearerChanges, standardChanges } from "./events.ts";
import { jobChanges } from "./github.ts";
import { isAuthentic, PROOF } from "./verify.ts";

export function webhookRoutes(site: Site, sourceNamed: (name: string) => HoldSource, waker: Waker): Hono {
  const webhooks = new Map(Object.entries(site.config.http.webhooks));
  return new Hono().on(["POST", "PUT"], "/webhooks/:source", async (context) => {
    const name = context.req.param("source");
    const webhook = webhooks.get(name);
    if (!webhook?.secret) throw refusal(403, "This route is closed. Give the source a secret under http.webhooks.");
    const body = new Uint8Array(await context.req.arrayBuffer());
    const delivery = { request: context.req.raw, body, nowMs: site.kube.now() };
    if (!isAuthentic(webhook, webhook.secret, delivery))
      throw refusal(401, `This source needs ${PROOF[webhook.type]}.`);

    const { hold } = webhook;
    if (!hold) {
      await wake(site);
      return context.json({ holds: [] }, 202);
    }
    const changes = changesOf({ ...webhook, hold }, delivery);
    const deadlineMs = deadline(site);
    // If one cannot be saved this throws, and the sender's retry finds the others to be repeats.
    const save = (change: Change): Promise<Receipt> => waker.after(sourceNamed(name).apply(change, deadlineMs));
    // Releases go first: they make room under the caps.
    const released = await Promise.all(changes.filter(({ want }) => !want).map(save));
    const holds = [...released, ...(await Promise.all(changes.filter(({ want }) => want).map(save)))];
    const refused = holds.find(({ outcome }) => outcome === "refused");
    return refused ? context.json({ error: refused.detail, holds }, 429) : context.json({ holds }, 202);
  });
}

function changesOf(webhook: HoldingWebhook, delivery: Delivery): Change[] {
  switch (webhook.type) {
    case "alertmanager":
    case "grafana":
      return alertChanges(webhook, delivery);
    case "github":
      return jobChanges(webhook, delivery);
    case "standard-webhooks":
      return standardChanges(webhook, delivery);
    case "bearer":
      return bearerChanges(webhook, delivery);
  }
}
