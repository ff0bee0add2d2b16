import * as z from "zod";
import {
  amount,
  count,
  duration,
  flag,
  fraction,
  integer,
  labels,
  quantity,
  resources,
  taints,
  text,
} from "./values.ts";

export const poolSchema = z
  .strictObject({
    match: text,
    min: count.optional(),
    max: count.optional(),
    priority: integer.optional(),
    price: amount.optional(),
    /** These three override the pool's node template. `resources` are allocatable amounts. */
    labels: labels.optional(),
    taints: taints.optional(),
    resources: resources.optional(),
    provisionTimeout: duration.optional(),
    startupTimeout: duration.optional(),
    unneededTime: duration.optional(),
    unreadyTime: duration.optional(),
    delayAfterAdd: duration.optional(),
    utilizationThreshold: fraction.optional(),
  })
  .refine(({ min = 0, max = Infinity }) => min <= max, {
    path: ["min"],
    error: "min is above max, so no size is allowed; lower min or raise max",
  });
export type PoolConfig = z.output<typeof poolSchema>;

export const limitsSchema = z.strictObject({
  nodes: count.optional(),
  cpu: quantity("cpu").optional(),
  memory: quantity("memory").optional(),
  gpus: count.optional(),
});
export type Limits = z.output<typeof limitsSchema>;

export const scaleUpSchema = z.strictObject({
  provisionTimeout: duration.prefault("15m"),
  startupTimeout: duration.prefault("15m"),
  podDelay: duration.prefault("0s"),
  expendablePriority: integer.default(-10),
  /** Taint keys or globs that mean "still starting", besides the well-known ones. */
  startupTaints: z.array(text).default([]),
  initialBackoff: duration.prefault("5m"),
  maxBackoff: duration.prefault("30m"),
  /** Buy a large mixed burst in rounds, when that is clearly cheaper. */
  rounds: flag.default(true),
});

/** What may be created is listed under each provider. */
export const newPoolsSchema = z.strictObject({
  maxPools: count.default(3),
  deleteAfter: duration.prefault("30m"),
});
