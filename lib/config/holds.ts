import { CronPattern } from "croner";
import * as z from "zod";
import { formatQuantity } from "../model/quantity.ts";
import { messageOf } from "../platform/platform.ts";
import { amount, duration, integer, labels, resources, text } from "./values.ts";

export const positive = integer.pipe(z.number().min(1, "expected 1 or more"));
export const lifetime = duration.refine((ms) => ms >= 1000, "expected 1s or longer");

const toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.enum(["Equal", "Exists"]).optional(),
  value: labels.valueType.optional(),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
});

/** Its output is valid input, so the same schema reads a stored hold back. */
const podSchema = z.strictObject({
  namespace: text.default("default"),
  requests: resources
    .refine((requests) => Object.values(requests).some((size) => size > 0), "expected a request, such as cpu: 500m")
    .transform((requests) =>
      Object.fromEntries(Object.entries(requests).map(([name, size]) => [name, formatQuantity(size, name)])),
    ),
  nodeSelector: labels.optional(),
  tolerations: z.array(toleration).optional(),
  labels: labels.optional(),
});

export const askFields = z.strictObject({
  pool: text.optional().describe("With `nodes`: the pool's id or name."),
  nodes: positive.optional().describe("A floor under the pool's size."),
  pods: positive.optional().describe("Room for this many pods like `pod`."),
  pod: podSchema.optional().describe("What one of the pods looks like."),
  consumers: labels.optional().describe("Labels of the pods that use the room. Defaults to `pod.labels`."),
});

export interface NodeAsk {
  pool: string;
  nodes: number;
}

export interface PodAsk {
  pods: number;
  pod: z.output<typeof podSchema>;
  consumers?: Record<string, string>;
}

/** What a hold asks for, spelled the same in config, over HTTP and in storage. */
export type Ask = NodeAsk | PodAsk;

// A union would do, but it cannot say which key is misspelt or missing.
export function toAsk(fields: z.output<typeof askFields>, context: z.RefinementCtx): Ask {
  const { pool, nodes, pods, pod, consumers } = fields;
  if (pool && nodes && !pods && !pod && !consumers) return { pool, nodes };
  if (pods && pod && !pool && !nodes) {
    const hasLabels = Object.keys(pod.labels ?? {}).length > 0;
    return { pods, pod, consumers: consumers ?? (hasLabels ? pod.labels : undefined) };
  }
  context.addIssue("expected either pool and nodes, or pods and pod; choose a pod's pool with pod.nodeSelector");
  return z.NEVER;
}

export const askSchema = askFields.transform(toAsk);

export const cron = text.superRefine((pattern, context) => {
  try {
    new CronPattern(pattern, undefined, { mode: "5-part" });
  } catch (error) {
    context.addIssue(`"${pattern}" is not a cron pattern (${messageOf(error)}); write five fields, like "0 8 * * 1-5"`);
  }
});

export const timeZone = text.superRefine((name, context) => {
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
  } catch {
    context.addIssue(`"${name}" is not a time zone; write it like Europe/Paris or UTC`);
  }
});

const scheduleSchema = askFields
  .extend({
    name: text,
    cron,
    timeZone: timeZone.default("UTC").describe("Such as Europe/Paris."),
    duration: lifetime.describe("How long each window lasts."),
    lead: duration.prefault("5m").describe("How much earlier to ask, so that the nodes have booted."),
  })
  .transform(({ name, cron, timeZone, duration, lead, ...fields }, context) => ({
    name,
    cron,
    timeZone,
    duration,
    lead,
    ask: toAsk(fields, context),
  }));
export type Schedule = z.output<typeof scheduleSchema>;

export const schedulesSchema = z
  .array(scheduleSchema)
  .superRefine((schedules, context) => {
    for (const [index, { name }] of schedules.entries()) {
      if (schedules.findIndex((other) => other.name === name) === index) continue;
      context.addIssue({
        code: "custom",
        path: [index, "name"],
        message: `two schedules are named "${name}"; rename one`,
      });
    }
  })
  .default([]);

export type Headroom = PodAsk | { pool: string; percent: number };

export const headroomSchema = z
  .array(
    askFields
      .pick({ pods: true, pod: true })
      .extend({ pool: text.optional(), percent: amount.pipe(z.number().max(100, "expected 100 or less")).optional() })
      .transform(({ pods, pod, pool, percent }, context): Headroom => {
        if (pods && pod && !pool && percent === undefined) return { pods, pod };
        if (pool && percent !== undefined && !pods && !pod) return { pool, percent };
        context.addIssue("expected either pods and pod, or pool and percent");
        return z.NEVER;
      }),
  )
  .default([]);
