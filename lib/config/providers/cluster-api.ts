import * as z from "zod";
import { accessSchema } from "../cluster.ts";
import { text } from "../values.ts";

export const clusterApiSchema = z.strictObject({
  type: z.literal("cluster-api"),
  namespace: text,
  clusterName: text.optional(),
  /** The management cluster, when it is not the workload cluster. */
  management: accessSchema.optional(),
});
export type ClusterApiConfig = z.output<typeof clusterApiSchema>;
