import * as z from "zod";
import type { Change } from "../../holds/change.ts";
import { parseJson, validate } from "../site.ts";
import { bodyText, type Delivery, header, type HoldingWebhook, instant, pastTime } from "./delivery.ts";

const STEPS = ["queued", "in_progress", "completed"];

export const workflowJobSchema = z.object({
  action: z.string(),
  workflow_job: z.object({
    id: z.number(),
    status: z.string(),
    labels: z.array(z.string()),
    created_at: instant,
    started_at: instant.nullish(),
  }),
});

/**
 * A job's hold lasts until the job is completed, not until it starts. Holds then stand for all unfinished jobs and
 * their consumers are all runners, so the difference is the jobs that lack a runner, whichever pod takes which job.
 */
export function jobChanges(webhook: HoldingWebhook & { runnerLabels: string[] }, delivery: Delivery): Change[] {
  if (header(delivery, "x-github-event") !== "workflow_job") return [];
  const { action, workflow_job: job } = validate(workflowJobSchema, parseJson(payload(delivery)));
  const offered = new Set(webhook.runnerLabels.map((label) => label.toLowerCase()));
  const isOurs = job.labels.length > 0 && job.labels.every((label) => offered.has(label.toLowerCase()));
  const order = STEPS.indexOf(action);
  // A job that needs approval is announced as `queued` while its status is still `waiting`.
  if (!isOurs || order < 0 || (action === "queued" && job.status === "waiting")) return [];

  // GitHub signs no time of sending. Counting from the job's own times makes a late replay expired on arrival.
  const endMs = pastTime(Math.max(job.created_at, job.started_at ?? 0), delivery) + webhook.duration;
  const want = action === "completed" ? undefined : { ask: webhook.hold, expiresAtMs: endMs };
  return [{ key: `job-${job.id}`, order, want, forgetAtMs: endMs }];
}

/** GitHub's settings offer JSON, or the same JSON as a form field. */
function payload(delivery: Delivery): string {
  const isForm = header(delivery, "content-type").startsWith("application/x-www-form-urlencoded");
  return isForm ? (new URLSearchParams(bodyText(delivery)).get("payload") ?? "") : bodyText(delivery);
}
