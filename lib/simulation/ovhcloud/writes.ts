import * as z from "zod";
import { type Behaviour, USUAL_BEHAVIOUR } from "../cloud.ts";
import { type OvhMachine, OvhPool } from "./pool.ts";
import type { Project } from "./project.ts";
import { ApiError, badRequest, conflict, randomUuid } from "./wire.ts";

const size = z.int().min(0).max(999);
const strings = z.record(z.string(), z.string());
const taint = z.strictObject({
  key: z.string(),
  value: z.string(),
  effect: z.enum(["NoExecute", "NoSchedule", "PreferNoSchedule"]),
});
const template = z.strictObject({
  metadata: z.strictObject({ labels: strings, annotations: strings, finalizers: z.array(z.string()) }),
  spec: z.strictObject({ taints: z.array(taint), unschedulable: z.boolean() }),
});

const update = z
  .strictObject({
    desiredNodes: size,
    minNodes: size,
    maxNodes: size,
    nodesToRemove: z.array(z.string()),
    autoscale: z.boolean(),
    template,
  })
  .partial();

const creation = z.strictObject({
  flavorName: z.string(),
  name: z.string().regex(/^[a-z][a-z0-9-]*$/),
  desiredNodes: size.default(1),
  minNodes: size.default(0),
  maxNodes: size.default(100),
  autoscale: z.boolean().default(false),
  monthlyBilled: z.boolean().default(false),
  antiAffinity: z.boolean().default(false),
  availabilityZones: z.array(z.string()).default([]),
  attachFloatingIps: z.strictObject({ enabled: z.boolean() }).nullable().default(null),
  template: template.default(() => ({
    metadata: { labels: {}, annotations: {}, finalizers: [] },
    spec: { taints: [], unschedulable: false },
  })),
});

function parse<Value>(schema: z.ZodType<Value>, body: string): Value {
  const parsed = schema.safeParse(JSON.parse(body));
  if (!parsed.success) throw badRequest(`[InvalidDataError] ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

function bounded({ settings }: Project, wanted: number, bounds: { minNodes: number; maxNodes: number }): number {
  const target = Math.min(Math.max(wanted, bounds.minNodes), bounds.maxNodes);
  if (target !== wanted && settings.outOfBounds === "refused") {
    throw badRequest(`[InvalidDataError] desiredNodes must be from ${bounds.minNodes} to ${bounds.maxNodes}`);
  }
  return target;
}

function requireQuota({ settings }: Project, pool: OvhPool, added: number): void {
  const { count, error } = pool.quotaRoom();
  if (added > Math.max(0, count) && settings.quotaExceeded === "refused") {
    throw new ApiError(412, `[${error}] The project's quota does not allow ${added} more nodes`);
  }
}

function namedMachines({ settings }: Project, pool: OvhPool, ids: readonly string[]): OvhMachine[] {
  const staying = pool.machines.filter(({ state }) => state !== "leaving");
  const named = ids.flatMap((id) => {
    const vm = id.replace("openstack:///", "");
    const machine = staying.find((candidate) => candidate.id === id || candidate.instanceId === vm);
    if (!machine && settings.unknownNodeId === "refused") throw badRequest(`[InvalidDataError] Unknown node ${id}`);
    return machine ?? [];
  });
  return [...new Set(named)];
}

export function updatePool(project: Project, pool: OvhPool, body: string): void {
  const { settings, site } = project;
  const { desiredNodes = pool.target, nodesToRemove = [], ...options } = parse(update, body);
  if (/DELET|SUSPEND|ERROR/.test(pool.status) && settings.putOnUnwellPool === "refused") {
    throw conflict(`The node pool cannot be changed while it is ${pool.status}`);
  }
  const target = bounded(project, desiredNodes, { ...pool.options, ...options });
  const named = namedMachines(project, pool, nodesToRemove);
  requireQuota(project, pool, target - pool.target);
  if (pool.status === "DELETING") return;
  Object.assign(pool.options, options);
  const unchanged = target === pool.target;
  if (unchanged) site.record({ pool, kind: "written", what: body });
  pool.resize(target, "api", unchanged && settings.removeWithoutShrink === "ignored" ? [] : named);
}

export function deleteNode({ settings }: Project, pool: OvhPool, machine: OvhMachine): void {
  if (machine.state === "leaving") throw conflict("The node is being deleted");
  const lowered = Math.max(pool.options.minNodes, pool.target - 1);
  pool.resize(settings.deleteNode === "lowers" ? lowered : pool.target, "api", [machine]);
}

export function createPool(project: Project, body: string, behaviour: Partial<Behaviour>): OvhPool {
  const { site, pools, zones } = project;
  const { flavorName, name, desiredNodes, ...options } = parse(creation, body);
  const flavor = project.flavors.find((candidate) => candidate.name === flavorName);
  if (!flavor) throw badRequest(`[InvalidDataError] Unknown flavor ${flavorName}`);
  if (pools.some(({ spec }) => spec.name === name)) throw conflict(`A node pool named ${name} already exists`);
  const zone = zones.indexOf(options.availabilityZones[0] ?? "") + 1;
  if (options.availabilityZones.length !== Math.min(zones.length, 1) || (zones.length > 0 && zone === 0)) {
    throw badRequest(`[InvalidDataError] availabilityZones must hold ${zones.join(" or ") || "nothing"}`);
  }
  const target = bounded(project, desiredNodes, options);
  const { metadata, spec } = options.template;
  const uuid = randomUuid(() => site.random());
  const pool = new OvhPool(project, {
    id: metadata.annotations["spillway.dev/created-pool"] ?? uuid,
    uuid,
    spec: {
      ...flavor,
      name,
      min: options.minNodes,
      max: options.maxNodes,
      zone: zone || undefined,
      labels: metadata.labels,
      taints: spec.taints,
    },
    flavor,
    options,
    behaviour: { ...USUAL_BEHAVIOUR, ...behaviour },
  });
  requireQuota(project, pool, target);
  pools.push(pool);
  site.record({ pool, kind: "pool-created", by: "api" });
  pool.resize(target, "api");
  return pool;
}
