import { expect, test } from "vitest";
import { GIB } from "../../../lib/model/quantity.ts";
import { Bench } from "../bench.ts";
import { clusterApi, withPool } from "./subject.ts";

const TEMPLATE = "SimulatedMachineTemplate";

function capacity(values: Record<string, string | null>) {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [`capacity.cluster-autoscaler.kubernetes.io/${name}`, value]),
  );
}

test.each([
  {},
  { capacityFrom: "template" },
  { flavour: "v1beta2", capacityFrom: "template" },
  { flavour: "openshift" },
] as const)("with %o, an empty pool's template is the node that it then gets", async (options) => {
  const bench = new Bench((site) => clusterApi(site, options));
  const taints = [{ key: "gpu", value: "yes", effect: "NoSchedule" }];
  const pool = bench.addPool({ name: "gpu", gpus: 2, zone: 2, labels: { team: "ml" }, taints });

  const { template } = await bench.read(pool);
  await bench.growUntilFailure(pool, 0, 1);

  expect(template).toMatchObject({ labels: bench.site.nodes.get("gpu-0")!.labels, taints });
  expect(template?.allocatable).toEqual({ cpu: 4000, memory: 16 * GIB, pods: 110, "nvidia.com/gpu": 2 });
});

test("annotations override the infrastructure template resource by resource", async () => {
  const { bench, api, pool, annotate } = withPool(0, { capacityFrom: "template" });
  api.patch(TEMPLATE, "default/web", { status: { nodeInfo: { architecture: "arm64" } } });
  annotate(capacity({ memory: "15Gi", maxPods: "58", "ephemeral-disk": "100Gi", "csi-driver": "ebs=25,efs=0" }));

  const { template } = await bench.read(pool);

  expect(template?.allocatable).toEqual({ cpu: 4000, memory: 15 * GIB, pods: 58, "ephemeral-storage": 100 * GIB });
  expect(template?.labels["kubernetes.io/arch"]).toBe("arm64");
  expect(template?.attachLimits).toEqual({ ebs: 25 });
});

test("annotations suffice without the right to read the infrastructure template", async () => {
  const { bench, api, pool } = withPool(0);
  api.allows = ({ group }) => !group.startsWith("infrastructure");

  expect((await bench.read(pool)).template?.allocatable.cpu).toBe(4000);
});

test("a kind that only its group's second version serves is found", async () => {
  const { bench, api, pool } = withPool(0, { flavour: "v1beta2", capacityFrom: "template" });
  api.kinds.unshift({
    group: "infrastructure.cluster.x-k8s.io",
    version: "v2",
    kind: "Other",
    plural: "others",
    namespaced: true,
  });

  expect((await bench.read(pool)).template?.allocatable.cpu).toBe(4000);
});

test("labels and taints come from what really reaches the Node, and folded annotations read as plain ones", async () => {
  const { bench, pool, patch, annotate } = withPool(0);
  const labels = { "node-role.kubernetes.io/web": "", "a.node.cluster.x-k8s.io/tier": "1", private: "to the Machine" };
  const taints = [
    { key: "a", value: "old", effect: "NoSchedule", propagation: "Always" },
    { key: "node.cluster.x-k8s.io/uninitialized", effect: "NoSchedule" },
  ];
  patch({ spec: { template: { metadata: { labels }, spec: { taints } } } });
  annotate(capacity({ labels: "x=1,\n y=,broken\n", taints: "a=new:NoSchedule, b:NoExecute,c=1:Sometimes\n" }));

  const { template } = await bench.read(pool);

  expect(template?.labels).toEqual({
    "kubernetes.io/os": "linux",
    "kubernetes.io/arch": "amd64",
    "node-role.kubernetes.io/web": "",
    "a.node.cluster.x-k8s.io/tier": "1",
    x: "1",
    y: "",
  });
  expect(template?.taints).toEqual([
    { key: "a", value: "new", effect: "NoSchedule" },
    { key: "b", effect: "NoExecute" },
  ]);
});

test.each([
  [{ memory: "16GB" }, /memory is "16GB", which is not a quantity/],
  [{ cpu: null }, /nothing gives its CPU and memory.*kubernetes\.io\/cpu/],
])("with %o there is no template, and advice says why", async (change, advice) => {
  const { bench, api, pool, annotate } = withPool(0);
  api.patch(TEMPLATE, "default/web", { status: null });
  annotate(capacity(change));

  const seen = await bench.read(pool);

  expect([seen.template, seen.barred]).toEqual([undefined, undefined]);
  expect(seen.templateAdvice).toMatch(advice);
});

test("the definition changes with what new nodes are made from, and with nothing else", async () => {
  const { bench, pool, patch, annotate } = withPool(1);
  const seen = new Set([(await bench.read(pool)).definition]);
  const isNew = async () => seen.size < seen.add((await bench.read(pool)).definition).size;
  const machineSpec = (spec: object) => patch({ spec: { template: { spec } } });

  patch({ spec: { replicas: 3 } });
  expect(await isNew()).toBe(false);
  annotate({ "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "7" });
  expect(await isNew()).toBe(false);
  machineSpec({ nodeDrainTimeout: "5m" });
  expect(await isNew()).toBe(false);
  machineSpec({ infrastructureRef: { name: "larger" } });
  expect(await isNew()).toBe(true);
  machineSpec({ version: "v1.35.0" });
  expect(await isNew()).toBe(true);
  annotate(capacity({ labels: "team=ml" }));
  expect(await isNew()).toBe(true);
});
