import * as z from "zod";

// Statuses are open sets: OVHcloud adds to them.

const strings = z.record(z.string(), z.string());

function orElse<Value>(schema: z.ZodType<Value>, fallback: Value): z.ZodType<Value> {
  return schema.nullish().transform((value) => value ?? fallback);
}

export const EMPTY_TEMPLATE = {
  metadata: { labels: {}, annotations: {}, finalizers: [] },
  spec: { taints: [], unschedulable: false },
};

/** Filled out in whole, since a template that is sent back must have every key. */
const template = z.object({
  metadata: z.object({
    labels: orElse(strings, {}),
    annotations: orElse(strings, {}),
    finalizers: orElse(z.array(z.string()), []),
  }),
  spec: z.object({
    taints: orElse(z.array(z.object({ key: z.string(), value: orElse(z.string(), ""), effect: z.string() })), []),
    unschedulable: orElse(z.boolean(), false),
  }),
});

/** Enough to name a pool whose other fields may be unreadable. */
export const poolHead = z.looseObject({ id: z.string(), name: z.string() });
export type PoolHead = z.infer<typeof poolHead>;

export const poolRecord = z.object({
  id: z.string(),
  name: z.string(),
  flavor: z.string(),
  status: z.string(),
  autoscale: z.boolean(),
  monthlyBilled: z.boolean(),
  antiAffinity: z.boolean(),
  desiredNodes: z.int(),
  minNodes: z.int(),
  maxNodes: z.int(),
  currentNodes: z.int(),
  availabilityZones: orElse(z.array(z.string()), []),
  attachFloatingIps: z.object({ enabled: z.boolean() }).nullish(),
  template: orElse(template, EMPTY_TEMPLATE),
});
export type PoolRecord = z.infer<typeof poolRecord>;

/** What decides how a pool's nodes look. */
export type PoolDefinition = Pick<PoolRecord, "name" | "flavor" | "availabilityZones" | "template">;

export const nodeHead = z.looseObject({ nodePoolId: z.string() });
export type NodeHead = z.infer<typeof nodeHead>;

export const nodeRecord = z.object({
  id: z.string(),
  instanceId: z.string().nullish(),
  name: z.string().nullish(),
  status: z.string(),
  createdAt: z.string(),
  deployedAt: z.string().nullish(),
});
export type NodeRecord = z.infer<typeof nodeRecord>;

export const clusterRecord = z.object({ name: z.string(), region: z.string(), status: z.string() });
export type ClusterRecord = z.infer<typeof clusterRecord>;

/** `ram` is in GB. */
export const kubeFlavor = z.object({
  name: z.string(),
  state: z.string(),
  vCPUs: z.number(),
  ram: z.number(),
  gpus: orElse(z.number(), 0),
});
export type KubeFlavor = z.infer<typeof kubeFlavor>;

/** `disk` is in GB, and `quota` is how many more the project may start. */
export const computeFlavor = z.object({
  name: z.string(),
  disk: z.number(),
  available: z.boolean(),
  quota: z.number(),
  planCodes: z.object({ hourly: z.string().nullish() }).nullish(),
});
export type ComputeFlavor = z.infer<typeof computeFlavor>;

/** RAM is in MB, and a maximum of -1 is no limit. */
export const quotaRecord = z.object({
  instance: z.object({
    maxCores: z.number(),
    usedCores: z.number(),
    maxInstances: z.number(),
    usedInstances: z.number(),
    maxRam: z.number(),
    usedRAM: z.number(),
  }),
});
export type Quota = z.infer<typeof quotaRecord>["instance"];
