import * as z from "zod";
import { accessSchema } from "../cluster.ts";
import { text } from "../values.ts";

export const clusterApiSchema = z.strictObject({
  type: z.literal("cluster-api"),
  namespace: text.describe("The namespace of the MachineDeployments, MachineSets and MachinePools"),
  clusterName: text.optional().describe("The Cluster to scale; needed only if the namespace holds several"),
  management: accessSchema.optional().describe("The management cluster, when it is not the workload cluster"),
});
export type ClusterApiConfig = z.output<typeof clusterApiSchema>;
