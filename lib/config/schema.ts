import * as z from "zod";
import { clusterSchema } from "./cluster.ts";
import { headroomSchema, schedulesSchema } from "./holds.ts";
import { httpSchema } from "./http.ts";
import { clusterApiSchema } from "./providers/cluster-api.ts";
import { ociSchema } from "./providers/oci.ts";
import { ovhcloudSchema } from "./providers/ovhcloud.ts";
import { scaleDownSchema } from "./scale-down.ts";
import { limitsSchema, newPoolsSchema, poolSchema, scaleUpSchema } from "./scaling.ts";
import { flag } from "./values.ts";

export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  cluster: clusterSchema.prefault({}),
  providers: z.array(z.discriminatedUnion("type", [clusterApiSchema, ociSchema, ovhcloudSchema])).default([]),
  pools: z.array(poolSchema).default([]),
  limits: limitsSchema.prefault({}),
  scaleUp: scaleUpSchema.prefault({}),
  scaleDown: scaleDownSchema.prefault({}),
  newPools: newPoolsSchema.prefault({}),
  schedules: schedulesSchema,
  headroom: headroomSchema,
  http: httpSchema.prefault({}),
  /** Whether to watch for pending pods. Without it they wait for the next minute's pass. */
  listen: flag.default(true),
});

/** `file` is where it was read from: relative paths start there. */
export type Config = z.output<typeof configSchema> & { file: string };
