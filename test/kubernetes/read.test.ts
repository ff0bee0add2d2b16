import { expect, test } from "vitest";
import { KubeClient } from "../../lib/kubernetes/client.ts";
import { ClusterReader } from "../../lib/kubernetes/read.ts";
import { GIB } from "../../lib/model/quantity.ts";
import { systemClock } from "../../lib/platform/platform.ts";
import { KubernetesApi } from "../../lib/simulation/kubernetes/api.ts";
import { simulatedFetch, simulatedPlatform } from "../../lib/simulation/network.ts";

function serving(...objects: any[]) {
  const api = new KubernetesApi(systemClock);
  api.largestPage = 1;
  for (const { name, metadata, ...object } of objects) api.create({ ...object, metadata: { name, ...metadata } });
  const fetch = simulatedFetch([api], systemClock, 0);
  const authorize = async () => ({ fetch, headers: { authorization: `Bearer ${api.token}` } });
  const kube = new KubeClient(simulatedPlatform(fetch, systemClock), { server: api.origin, authorize });
  return { api, reader: new ClusterReader(kube, Infinity) };
}

const metadata = { namespace: "default" };
const containers = [{ name: "main" }];
const names = (pods: { name: string }[]) => pods.map(({ name }) => name).sort();

test("pods are read by where they are, across pages, and finished ones never", async () => {
  const pod = (name: string, phase: string, nodeName?: string) => ({
    kind: "Pod",
    name,
    metadata,
    spec: { containers, nodeName },
    status: { phase },
  });
  const { reader } = serving(
    pod("waiting", "Pending"),
    pod("failed", "Failed"),
    pod("here", "Running", "a"),
    pod("done", "Succeeded", "a"),
    pod("there", "Running", "b"),
  );
  expect(names(await reader.unscheduledPods())).toEqual(["waiting"]);
  expect(names(await reader.podsOn("a"))).toEqual(["here"]);
  expect(names(await reader.allPods())).toEqual(["here", "there", "waiting"]);
});

test("a DaemonSet that is being deleted is left out", async () => {
  const spec = { template: { spec: { containers } } };
  const { reader } = serving(
    { kind: "DaemonSet", name: "logs", metadata, spec },
    { kind: "DaemonSet", name: "old", metadata: { ...metadata, deletionTimestamp: "2030-01-01T00:00:00Z" }, spec },
  );
  expect(await reader.daemonSets()).toMatchObject([{ pod: { name: "logs", role: "daemon" } }]);
});

test("storage has its attachments, and capacities only for drivers that publish them", async () => {
  const { reader } = serving(
    { kind: "PersistentVolumeClaim", name: "data", metadata, spec: { resources: { requests: { storage: "1Gi" } } } },
    { kind: "StorageClass", name: "local", provisioner: "lvm" },
    { kind: "StorageClass", name: "remote", provisioner: "disk" },
    { kind: "CSIDriver", name: "lvm", spec: { storageCapacity: true } },
    { kind: "CSIStorageCapacity", name: "a", metadata, storageClassName: "local", capacity: "2Gi", nodeTopology: {} },
    { kind: "VolumeAttachment", name: "a", spec: { nodeName: "a", source: { persistentVolumeName: "one" } } },
  );
  const { claims, classes, attachments } = await reader.storage();
  expect(claims.get("default/data")?.requestedBytes).toBe(GIB);
  expect(classes.get("local")?.capacities).toEqual([{ topology: [], largestBytes: 2 * GIB }]);
  expect(classes.get("remote")).toMatchObject({ provisioner: "disk", capacities: undefined });
  expect(attachments).toEqual(new Map([["a", ["one"]]]));
});

test("a driver without a count has no attach limit, and a count of zero is one", async () => {
  const drivers = [{ name: "nfs" }, { name: "disk", allocatable: { count: 0 } }];
  const { reader } = serving({ kind: "CSINode", name: "a", spec: { drivers } });
  expect(await reader.attachLimits()).toEqual(new Map([["a", { disk: 0 }]]));
});

test("what may not be read is an error, never an empty list", async () => {
  const { api, reader } = serving();
  api.allows = () => false;
  await expect(reader.budgets()).rejects.toThrow("poddisruptionbudgets answered 403");
});
