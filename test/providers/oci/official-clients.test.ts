import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import * as oci from "oci-sdk";
import { expect, onTestFinished, test } from "vitest";
import type { WireRequest } from "../../../lib/simulation/cloud.ts";
import { OciBench } from "./subject.ts";

/** A simulated OCI on loopback, whose clock starts at the true time because the SDK signs with that. */
async function aLoopbackCloud(kind: "oci-instance-pool" | "oke-node-pool") {
  const bench = new OciBench({ kind });
  let ms = Date.now();
  bench.site.clock.now = () => ms++;
  const requests: WireRequest[] = [];
  const server = createServer((incoming, response) => {
    void text(incoming).then((body) => {
      const url = new URL(incoming.url!, `http://${incoming.headers.host}`);
      requests.push({ method: incoming.method!, url, headers: incoming.headers as Record<string, string>, body });
      const reply = bench.cloud.handle(requests.at(-1)!);
      response.writeHead(reply.status, reply.headers).end(reply.body);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { tenancy, user, fingerprint, privateKey } = bench.cloud.credentials();
  const authenticationDetailsProvider = new oci.common.SimpleAuthenticationDetailsProvider(
    tenancy,
    user,
    fingerprint,
    privateKey,
    null,
  );
  const connect = <Client>(Type: new (...given: any[]) => Client) =>
    Object.assign(
      new Type(
        { authenticationDetailsProvider },
        { retryConfiguration: oci.common.NoRetryConfigurationDetails },
      ) as Client & object,
      {
        endpoint: `http://127.0.0.1:${(server.address() as { port: number }).port}`,
      },
    );
  return { bench, requests, connect, compartmentId: bench.cloud.tenancy.compartmentId, limit: 1000 };
}

function essence({ method, url, headers, body }: WireRequest) {
  const signed = /headers="([^"]*)"/.exec(headers.authorization!)![1];
  const path = url.pathname.replaceAll(/ocid1[^/]+/g, "ID");
  const query = Object.fromEntries(
    [...url.searchParams].map(([name, value]) => [name, value.replace(/ocid1.*/, "ID")]),
  );
  return { method, path, query, signed, body: body && JSON.parse(body.replaceAll(/ocid1[^"]+/g, "ID")) };
}

/** What our provider sends to list, grow a pool into a shortage, and remove a node. */
async function ourRequests(kind: "oci-instance-pool" | "oke-node-pool") {
  const bench = new OciBench({ kind, okeFailure: "work-request" });
  const pool = bench.addPool({ name: "web", size: 2 }, { stock: 2 });
  await bench.removeAll(pool, (await bench.read(pool)).instances.slice(1));
  await bench.growUntilFailure(pool, 1, 3);
  await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));
  return bench.subject.requests.map(essence);
}

test("Oracle's clients work on simulated instance pools, and send what we send", async () => {
  const { bench, requests, connect, compartmentId, limit } = await aLoopbackCloud("oci-instance-pool");
  const [pool, other] = [bench.addPool({ name: "web", size: 2 }), bench.addPool({ name: "other" })];
  const [pools, compute, work] = [
    connect(oci.core.ComputeManagementClient),
    connect(oci.core.ComputeClient),
    connect(oci.workrequests.WorkRequestClient),
  ];
  const [instancePoolId, availabilityDomain, shape] = [pool.ocid, pool.domains[0]!, pool.shape.name];

  await pools.listInstancePools({ compartmentId, limit });
  const { instancePool } = await pools.getInstancePool({ instancePoolId });
  await pools.getInstanceConfiguration({ instanceConfigurationId: instancePool.instanceConfigurationId });
  const { items } = await pools.listInstancePoolInstances({ compartmentId, instancePoolId, limit });
  const detachInstancePoolInstanceDetails = { instanceId: items[0]!.id, isDecrementSize: true, isAutoTerminate: true };
  await pools.detachInstancePoolInstance({ instancePoolId, detachInstancePoolInstanceDetails });
  await pools.updateInstancePool({ instancePoolId: other.ocid, updateInstancePoolDetails: { size: 3 } });
  const launches = await work.listWorkRequests({ compartmentId, resourceId: other.ocid, limit });
  await work.listWorkRequestErrors({ workRequestId: launches.items[0]!.id, limit });
  await compute.listShapes({ compartmentId, shape, limit });
  const shapeAvailabilities = [{ instanceShape: shape, instanceShapeConfig: { ocpus: 2, memoryInGBs: 16 } }];
  await compute.createComputeCapacityReport({
    createComputeCapacityReportDetails: {
      compartmentId: bench.cloud.tenancy.id,
      availabilityDomain,
      shapeAvailabilities,
    },
  });
  const limitName = "standard-e4-core-count";
  await connect(oci.limits.LimitsClient).getResourceAvailability({
    serviceName: "compute",
    limitName,
    compartmentId,
    availabilityDomain,
  });
  await connect(oci.autoscaling.AutoScalingClient).listAutoScalingConfigurations({ compartmentId, limit });

  expect([pool.target, other.target]).toEqual([1, 3]);
  const ours = await ourRequests("oci-instance-pool");
  for (const theirs of requests) expect(ours).toContainEqual(essence(theirs));
});

test("Oracle's client works on simulated node pools, and sends what we send", async () => {
  const { bench, requests, connect, compartmentId, limit } = await aLoopbackCloud("oke-node-pool");
  const pool = bench.addPool({ name: "web", size: 2 });
  const [oke, nodePoolId] = [connect(oci.containerengine.ContainerEngineClient), pool.ocid];

  await oke.listNodePools({ compartmentId, limit });
  const { nodePool, etag } = await oke.getNodePool({ nodePoolId });
  const atOnce = { overrideEvictionGraceDuration: "PT0M", isForceDeletionAfterOverrideGraceDuration: true };
  await oke.deleteNode({
    nodePoolId,
    nodeId: nodePool.nodes![0]!.id!,
    ifMatch: etag,
    isDecrementSize: true,
    ...atOnce,
  });
  const { opcWorkRequestId } = await oke.updateNodePool({
    nodePoolId,
    updateNodePoolDetails: { nodeConfigDetails: { size: 3 } },
  });
  await oke.listWorkRequests({ compartmentId, resourceId: nodePoolId, limit });
  await oke.listWorkRequestErrors({ compartmentId, workRequestId: opcWorkRequestId });

  expect(pool.target).toBe(3);
  const ours = await ourRequests("oke-node-pool");
  for (const theirs of requests) expect(ours).toContainEqual(essence(theirs));
});
