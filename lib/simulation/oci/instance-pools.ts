import * as z from "zod";
import type { Machine, OciPool, OciPoolSpec } from "./pool.ts";
import type { Shape } from "./shapes.ts";
import { bodyOf, busy, shapeConfigSchema, sizeSchema, startUpScript, tagsSchema, type Tenancy } from "./tenancy.ts";
import { ApiError, found, json, paged, type Routes, timestamp } from "./wire.ts";

const KIND = "oci-instance-pool";
const STATES = { booting: "Provisioning", running: "Running", leaving: "Terminating", failed: "Terminated" };

const detailsSchema = z.looseObject({
  instanceType: z.literal("compute"),
  launchDetails: z.looseObject({
    shape: z.string(),
    shapeConfig: shapeConfigSchema,
    metadata: z.record(z.string(), z.string()).optional(),
  }),
});
const configurationSchema = z.looseObject({
  compartmentId: z.string(),
  source: z.literal("NONE"),
  freeformTags: tagsSchema,
  instanceDetails: detailsSchema,
});
const creationSchema = z.looseObject({
  compartmentId: z.string(),
  displayName: z.string(),
  instanceConfigurationId: z.string(),
  size: sizeSchema,
  freeformTags: tagsSchema,
  placementConfigurations: z.array(z.looseObject({ availabilityDomain: z.string() })).min(1),
});
const detachSchema = z.strictObject({
  instanceId: z.string(),
  isDecrementSize: z.boolean().default(true),
  // A machine that left its pool and lived on is not simulated, so asking for one is an error.
  isAutoTerminate: z.literal(true),
});

/** Makes the configuration for a pool that a person set up, and gives the pool's fields. */
export function instancePoolFields(
  tenancy: Tenancy,
  spec: OciPoolSpec,
  shape: Shape,
  domains: string[],
): Record<string, unknown> {
  const id = tenancy.ocid("instanceconfiguration");
  const launchDetails = {
    shape: shape.name,
    shapeConfig: shape.fixed ? null : { ocpus: spec.cpu / shape.threads, memoryInGBs: spec.memoryGi },
    sourceDetails: {
      sourceType: "image",
      imageId: "ocid1.image.oc1.sim.node",
      bootVolumeSizeInGBs: spec.bootVolumeGb ?? null,
    },
    metadata: { user_data: startUpScript(spec) },
  };
  tenancy.configurations.set(id, { id, instanceDetails: { instanceType: "compute", launchDetails } });
  const primaryVnicSubnets = { subnetId: "ocid1.subnet.oc1.sim.nodes" };
  return {
    instanceConfigurationId: id,
    placementConfigurations: domains.map((availabilityDomain) => ({ availabilityDomain, primaryVnicSubnets })),
  };
}

function poolView(pool: OciPool, { compartmentId }: Tenancy): Record<string, unknown> {
  const ended = pool.deletion && (pool.deletion === "done" ? "TERMINATED" : "TERMINATING");
  return {
    displayName: pool.spec.name,
    lifecycleState: ended ?? (pool.busy ? "SCALING" : "RUNNING"),
    freeformTags: {},
    definedTags: { "Oracle-Tags": { CreatedBy: "simulated" } },
    timeCreated: "2026-01-01T00:00:00Z",
    ...pool.fields,
    id: pool.ocid,
    compartmentId,
    size: pool.target,
    currentSize: pool.machines.filter(({ state }) => state === "running").length,
  };
}

function membersView(pool: OciPool, { compartmentId, settings }: Tenancy): unknown[] {
  const view = (machine: Machine, state: string): unknown => ({
    id: machine.id,
    state,
    displayName: machine.nodeName,
    availabilityDomain: machine.domain,
    compartmentId,
    instanceConfigurationId: pool.fields.instanceConfigurationId,
    region: settings.region,
    shape: pool.shape.name,
    timeCreated: timestamp(machine.createdAtMs, settings),
  });
  return [
    ...pool.departed.map((machine) => view(machine, "Terminated")),
    ...pool.machines.map((machine) => view(machine, STATES[machine.state])),
  ];
}

export function instancePoolRoutes(tenancy: Tenancy): Routes {
  const { configurations } = tenancy;
  const show = (pool: OciPool): ReturnType<typeof json> => json(poolView(pool, tenancy), { etag: pool.etag });
  const summary = (pool: OciPool): unknown => ({
    ...poolView(pool, tenancy),
    placementConfigurations: undefined,
    availabilityDomains: pool.domains,
  });
  return {
    "GET instancePools": (request) =>
      tenancy.list(request, tenancy.pools.filter(({ kind }) => kind === KIND).map(summary)),
    "GET instancePools/*": (_, id) => show(tenancy.pool(KIND, id)),
    "GET instancePools/*/instances": (request, id) =>
      tenancy.list(request, membersView(tenancy.pool(KIND, id), tenancy)),
    "PUT instancePools/*"(request, id) {
      const pool = tenancy.writable(KIND, id, request);
      tenancy.resize(pool, bodyOf(request, z.strictObject({ size: sizeSchema })).size);
      return show(pool);
    },
    "POST instancePools/*/actions/detachInstance"(request, id) {
      const pool = tenancy.writable(KIND, id, request);
      const { instanceId, isDecrementSize } = bodyOf(request, detachSchema);
      if (pool.busy) throw busy(pool);
      pool.remove(found(pool.staying.find((machine) => machine.id === instanceId)).id, isDecrementSize);
      return { status: 202, headers: { "opc-work-request-id": pool.addWorkRequest("DetachInstanceFromPool").id } };
    },
    "POST instancePools"(request) {
      const fields = bodyOf(request, creationSchema);
      const { launchDetails } = detailsSchema.parse(
        found(configurations.get(fields.instanceConfigurationId)).instanceDetails,
      );
      const { shape, shapeConfig, metadata } = launchDetails;
      const domains = fields.placementConfigurations.map(({ availabilityDomain }) => availabilityDomain);
      const { displayName: name, size } = fields;
      return show(
        tenancy.create({ kind: KIND, name, size, shape, shapeConfig, script: metadata?.user_data, domains, fields }),
      );
    },
    "DELETE instancePools/*"(request, id) {
      tenancy.writable(KIND, id, request).delete("api");
      return { status: 204 };
    },
    "GET instanceConfigurations": (request) =>
      tenancy.list(
        request,
        [...configurations.values()].map((each) => ({ ...each, instanceDetails: undefined })),
      ),
    "GET instanceConfigurations/*": (_, id) => json(found(configurations.get(id))),
    "POST instanceConfigurations"(request) {
      const configuration = { ...bodyOf(request, configurationSchema), id: tenancy.ocid("instanceconfiguration") };
      configurations.set(configuration.id, configuration);
      return json(configuration);
    },
    "DELETE instanceConfigurations/*"(_, id) {
      if (tenancy.pools.some(({ fields, deletion }) => fields.instanceConfigurationId === id && deletion !== "done")) {
        throw new ApiError(409, "Conflict", "The instance configuration is in use by an instance pool");
      }
      configurations.delete(found(configurations.get(id)).id);
      return { status: 204 };
    },
    "GET workRequests": (request) => tenancy.listWorkRequests(KIND, request),
    "GET workRequests/*/errors": (request, id) => paged(tenancy.errorsOf(KIND, id), request, tenancy.settings),
  };
}
