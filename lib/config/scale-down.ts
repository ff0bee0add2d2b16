import * as z from "zod";
import { cron, lifetime, positive, timeZone } from "./holds.ts";
import { limitsSchema } from "./scaling.ts";
import { duration, flag, fraction } from "./values.ts";

export const scaleDownSchema = z.strictObject({
  enabled: flag.default(true),
  unneededTime: duration.prefault("10m"),
  unreadyTime: duration.prefault("20m"),
  delayAfterAdd: duration.prefault("10m"),
  utilizationThreshold: fraction.optional().describe("Keep nodes whose requests are above this share of allocatable."),
  replace: flag.default(false).describe("Replace nodes with cheaper ones, and move work back to preferred pools."),
  minimumSaving: fraction.default(0.05).describe("The share of their price that replacing nodes must save."),
  maxNodesAtOnce: positive.default(50).describe("Nodes on their way out at one time, empty ones included."),
  maxDrainsAtOnce: positive.default(10).describe("How many of those may have pods to move."),
  drainTimeout: duration.prefault("10m").describe("A drain that gets no further for this long is undone."),
  windows: z
    .array(z.strictObject({ cron, timeZone: timeZone.default("UTC"), duration: lifetime }))
    .default([])
    .describe("When drains may start. With none, at any time."),
  minimums: limitsSchema.prefault({}).describe("The least that the whole cluster keeps."),
  evictLocalStorage: flag.default(false),
  evictSystemPodsAfter: duration.optional().describe("The age at which a kube-system pod with no budget may be moved."),
});
