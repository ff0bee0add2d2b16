import * as z from "zod";
import type { WireReply } from "../cloud.ts";
import type { Machine, OciPool, OciPoolSpec, Unborn } from "./pool.ts";
import type { Shape } from "./shapes.ts";
import { bodyOf, busy, shapeConfigSchema, sizeSchema, startUpScript, tagsSchema, type Tenancy } from "./tenancy.ts";
import { found, invalid, json, notFound, type Routes } from "./wire.ts";
import { launchError } from "./work-requests.ts";

const KIND = "oke-node-pool";

const creationSchema = z.looseObject({
  compartmentId: z.string(),
  clusterId: z.string(),
  name: z.string(),
  nodeShape: z.string(),
  nodeShapeConfig: shapeConfigSchema,
  nodeSourceDetails: z.looseObject({ sourceType: z.literal("IMAGE"), imageId: z.string() }),
  nodeMetadata: z.record(z.string(), z.string()).default({}),
  freeformTags: tagsSchema,
  nodeConfigDetails: z.looseObject({
    size: sizeSchema,
    placementConfigs: z.array(z.looseObject({ availabilityDomain: z.string(), subnetId: z.string() })).min(1),
  }),
});

// A placement that is sent along would replace the nodes, which is not simulated.
const resizeSchema = z.strictObject({ nodeConfigDetails: z.strictObject({ size: sizeSchema }) });

export function nodePoolFields(
  tenancy: Tenancy,
  spec: OciPoolSpec,
  shape: Shape,
  domains: string[],
): Record<string, unknown> {
  const taints = spec.taints?.map(({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`) ?? [];
  return {
    clusterId: spec.clusterId ?? tenancy.clusterId,
    kubernetesVersion: "v1.34.1",
    nodeShape: shape.name,
    nodeShapeConfig: shape.fixed ? null : { ocpus: spec.cpu / shape.threads, memoryInGBs: spec.memoryGi },
    nodeSourceDetails: {
      sourceType: "IMAGE",
      imageId: "ocid1.image.oc1.sim.node",
      bootVolumeSizeInGBs: spec.bootVolumeGb ?? null,
    },
    initialNodeLabels: Object.entries(spec.labels ?? {}).map(([key, value]) => ({ key, value })),
    nodeMetadata: {
      user_data: startUpScript(spec),
      ...(taints.length > 0 && { "kubelet-extra-args": `--register-with-taints=${taints.join(",")}` }),
    },
    nodeConfigDetails: {
      placementConfigs: domains.map((availabilityDomain) => ({
        availabilityDomain,
        subnetId: "ocid1.subnet.oc1.sim.nodes",
        preemptibleNodeConfig: spec.preemptible ? { preemptionAction: { type: "TERMINATE" } } : null,
      })),
      nodePoolPodNetworkOptionDetails: { cniType: spec.nativePods ? "OCI_VCN_IP_NATIVE" : "FLANNEL_OVERLAY" },
    },
  };
}

function poolView(pool: OciPool, { compartmentId }: Tenancy): Record<string, unknown> {
  const ended = pool.deletion && (pool.deletion === "done" ? "DELETED" : "DELETING");
  return {
    name: pool.spec.name,
    lifecycleState: ended ?? (pool.busy ? "UPDATING" : "ACTIVE"),
    freeformTags: {},
    ...pool.fields,
    id: pool.ocid,
    compartmentId,
    nodeConfigDetails: { ...(pool.fields.nodeConfigDetails as object), size: pool.target },
  };
}

function nodesView(pool: OciPool, { settings }: Tenancy): unknown[] {
  const view = ({ id, nodeName, domain }: Machine | Unborn, lifecycleState: string): object => ({
    id,
    name: nodeName,
    nodePoolId: pool.ocid,
    kubernetesVersion: "1.34.1",
    availabilityDomain: domain,
    lifecycleState,
    nodeError: null,
  });
  const stateOf = ({ state, registered }: Machine): string =>
    state === "leaving" ? "DELETING" : state === "booting" ? "CREATING" : registered ? "ACTIVE" : "UPDATING";
  const unborn = settings.okeFailure === "work-request" ? [] : pool.unborn;
  return [
    ...pool.departed.map((machine) => view(machine, "DELETED")),
    ...pool.machines.map((machine) => view(machine, stateOf(machine))),
    ...unborn.map((each) => ({
      ...view(each, "CREATING"),
      id: settings.okeFailedNode === "with-id" ? each.id : "",
      nodeError: each.failed ? launchError(each.cause) : null,
    })),
  ];
}

function accepted(pool: OciPool, operationType: string): WireReply {
  return { status: 202, headers: { "opc-work-request-id": pool.addWorkRequest(operationType).id } };
}

export function nodePoolRoutes(tenancy: Tenancy): Routes {
  const inCluster = (clusterId: string | null): OciPool[] =>
    tenancy.pools.filter(({ kind, fields }) => kind === KIND && (clusterId ?? fields.clusterId) === fields.clusterId);
  return {
    "GET nodePools": (request) =>
      tenancy.list(
        request,
        inCluster(request.url.searchParams.get("clusterId")).map((pool) => ({
          ...poolView(pool, tenancy),
          nodeMetadata: undefined,
        })),
      ),
    "GET nodePools/*"(_, id) {
      const pool = tenancy.pool(KIND, id);
      return json({ ...poolView(pool, tenancy), nodes: nodesView(pool, tenancy) }, { etag: pool.etag });
    },
    "PUT nodePools/*"(request, id) {
      const pool = tenancy.writable(KIND, id, request);
      tenancy.resize(pool, bodyOf(request, resizeSchema).nodeConfigDetails.size);
      return accepted(pool, "NODEPOOL_UPDATE");
    },
    "DELETE nodePools/*/node/*"(request, id, nodeId) {
      const pool = tenancy.writable(KIND, id, request);
      const decrement = request.url.searchParams.get("isDecrementSize");
      if (decrement === null) throw invalid("The default of isDecrementSize is not documented, so it is required here");
      const node = found([...pool.machines, ...pool.unborn].find((each) => each.id === nodeId));
      if (pool.removing || ("state" in node && node.state === "leaving")) throw busy(pool);
      pool.remove(nodeId, decrement === "true");
      return accepted(pool, "NODEPOOL_UPDATE");
    },
    "POST nodePools"(request) {
      const fields = bodyOf(request, creationSchema);
      const { name, nodeShape: shape, nodeShapeConfig: shapeConfig, nodeMetadata, nodeConfigDetails } = fields;
      const domains = nodeConfigDetails.placementConfigs.map(({ availabilityDomain }) => availabilityDomain);
      const [size, script] = [nodeConfigDetails.size, nodeMetadata.user_data];
      return accepted(
        tenancy.create({ kind: KIND, name, size, shape, shapeConfig, script, domains, fields }),
        "NODEPOOL_CREATE",
      );
    },
    "DELETE nodePools/*"(request, id) {
      const pool = tenancy.writable(KIND, id, request);
      pool.delete("api");
      return accepted(pool, "NODEPOOL_DELETE");
    },
    "GET workRequests": (request) => tenancy.listWorkRequests(KIND, request),
    "GET workRequests/*/errors"(request, id) {
      tenancy.requireCompartment(request);
      return json(tenancy.errorsOf(KIND, id));
    },
    "GET clusters/*/addons/ClusterAutoscaler"(_, clusterId) {
      const pools = inCluster(clusterId).filter(({ autoscaled }) => autoscaled);
      if (pools.length === 0) throw notFound();
      const configurations = [{ key: "nodes", value: pools.map(({ ocid }) => `1:5:${ocid}`).join(", ") }];
      return json({ name: "ClusterAutoscaler", lifecycleState: "ACTIVE", configurations });
    },
  };
}
