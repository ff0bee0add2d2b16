import { expect, test } from "vitest";
import { valueOf } from "../bench.ts";
import { withPool } from "./subject.ts";

const MIN = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size";
const MAX = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";
const annotated = (annotations: object) => ({ metadata: { annotations } });

test.each([
  ["not-ours", annotated({ [MIN]: null, [MAX]: null })],
  ["not-ours", annotated({ [MAX]: "0" })],
  ["misconfigured", annotated({ [MAX]: "ten" })],
  ["misconfigured", annotated({ [MIN]: "-1" })],
  ["misconfigured", annotated({ [MAX]: "2.5" })],
  ["misconfigured", annotated({ [MIN]: "11" })],
  ["paused", annotated({ "cluster.x-k8s.io/paused": "" })],
  ["other-autoscaler", annotated({ "cluster.x-k8s.io/replicas-managed-by": "external-autoscaler" })],
  ["not-resizable", { metadata: { deletionTimestamp: "2027-01-04T09:00:00Z" } }],
])("a pool is barred as %s by %j, gets no write, and bars no other", async (reason, change) => {
  const { bench, pool, patch, list } = withPool(2);
  bench.addPool({ name: "batch" });
  patch(change);

  const [web, batch] = (await list()).pools;
  const writes = [await bench.grow(pool, 2, 3), await bench.giveBack(pool, 2), await bench.remove(pool, 2, ["web-0"])];

  expect(web).toMatchObject({ barred: { reason }, optedIn: reason !== "not-ours", instances: [{}, {}] });
  expect(batch).toMatchObject({ barred: undefined, optedIn: true, bounds: { min: 0, max: 10 } });
  expect(writes).toMatchObject(Array(3).fill({ failure: { kind: "conflict" } }));
  expect(bench.site.events).toEqual([]);
});

test("a paused Cluster pauses its pools, but a paused rollout does not", async () => {
  const { bench, api, pool, patch } = withPool(1);

  patch({ spec: { paused: true } });
  valueOf(await bench.grow(pool, 1, 2));
  api.patch("Cluster", "default/simulated", { spec: { paused: true } });

  expect((await bench.read(pool)).barred?.reason).toBe("paused");
  expect(await bench.grow(pool, 2, 3)).toMatchObject({ failure: { kind: "conflict" } });
});

test("a pool whose replicas a ClusterClass topology sets is misconfigured", async () => {
  const { bench, api, pool, patch } = withPool(1);
  patch({ metadata: { labels: { "topology.cluster.x-k8s.io/deployment-name": "md-0" } } });
  const topology = (entry: object) => ({ spec: { topology: { workers: { machineDeployments: [entry] } } } });

  api.patch("Cluster", "default/simulated", topology({ name: "md-0" }));
  expect((await bench.read(pool)).barred).toBeUndefined();
  api.patch("Cluster", "default/simulated", topology({ name: "md-0", replicas: 1 }));
  expect((await bench.read(pool)).barred).toMatchObject({
    reason: "misconfigured",
    detail: expect.stringContaining("md-0"),
  });
});

test("a MachineDeployment's MachineSet is no pool of its own", async () => {
  const { bench, list } = withPool(1);

  expect((await list()).pools.map(({ id }) => id)).toEqual(["MachineDeployment/default/web"]);
  expect(await bench.grow({ id: "MachineSet/default/web-set-1" }, 1, 2)).toMatchObject({ ok: false });
});

test("an OpenShift MachineSet that has handed over to Cluster API is left out", async () => {
  const { patch, list } = withPool(1, { flavour: "openshift" });

  patch({ spec: { authoritativeAPI: "ClusterAPI" } });

  expect((await list()).pools).toEqual([]);
});

test("a namespace with several clusters needs clusterName, which then hides the others' pools", async () => {
  const scenes = [withPool(1), withPool(1, {}, { clusterName: "simulated" }), withPool(1, {}, { clusterName: "typo" })];
  for (const { bench, api } of scenes) {
    api.create({ kind: "Cluster", metadata: { name: "staging" } });
    api.patch("MachineDeployment", bench.addPool({ name: "theirs" }).id.replace(/^\w+\//, ""), {
      spec: { clusterName: "staging" },
    });
  }
  const [unnamed, named, misnamed] = scenes;

  expect(await unnamed!.tryList()).toMatchObject({
    failure: { message: expect.stringMatching(/several clusters \(found: simulated, staging\).*clusterName/) },
  });
  expect(await misnamed!.tryList()).toMatchObject({
    failure: { message: expect.stringContaining('no cluster named "typo"') },
  });
  expect((await named!.list()).pools).toMatchObject([{ name: "web", instances: [{ id: "web-0" }] }]);
  expect(await named!.bench.grow({ id: "MachineDeployment/default/theirs" }, 0, 1)).toMatchObject({ ok: false });
});

test("a cluster without Cluster API is told to name its management cluster", async () => {
  const { api, tryList } = withPool(0);
  api.kinds.length = 0;

  expect(await tryList()).toMatchObject({
    failure: { kind: "rejected", message: expect.stringContaining('"management"') },
  });
});

test("a pool is not taken for gone when an upgrade retires the version that was in use", async () => {
  const { bench, api, pool, list } = withPool(2);
  const move = (version: string) => {
    for (const kind of api.kinds) if (kind.group === "cluster.x-k8s.io") kind.version = version;
  };
  await list();

  move("v1beta2");
  expect((await bench.read(pool)).target).toBe(2);
  move("v1beta1");
  expect((await list()).pools).toHaveLength(1);
});

test("a pool whose Machines are not served, as in a partial dump, is unreadable rather than empty", async () => {
  const { api, list } = withPool(2);
  api.kinds.splice(
    api.kinds.findIndex(({ kind }) => kind === "Machine"),
    1,
  );

  expect(await list()).toMatchObject({ pools: [], unreadable: [{ name: "web" }] });
});

test("no right to list MachinePools leaves the other pools working", async () => {
  const { api, list } = withPool(2);
  api.allows = ({ resource }) => resource !== "machinepools";

  expect(await list()).toMatchObject({ pools: [{ name: "web" }], unreadable: [{ failure: { kind: "denied" } }] });
});

test("pools that are polled together share one list of Machines, and read the same as alone", async () => {
  const { bench, api, pool } = withPool(2);
  const [batch, gone] = [bench.addPool({ name: "batch", size: 1 }), bench.addPool({ name: "gone" })];
  gone.deleteByHand();
  const alone = [await bench.read(pool), await bench.read(batch), undefined];
  let lists = 0;
  api.allows = ({ resource }) => resource !== "machines" || ++lists > 0;

  const together = await bench.call((provider, deadlineMs) =>
    Promise.all([pool, batch, gone].map(({ id }) => provider.readPool(id, deadlineMs))),
  );

  expect(together.map(valueOf)).toEqual(alone);
  expect(lists).toBe(1);
});

test("Machines are read across pages", async () => {
  const { api, list } = withPool(7);
  api.largestPage = 2;

  expect((await list()).pools[0]?.instances).toHaveLength(7);
});

test("Cluster Autoscaler's options tune the pool, and bad ones are ignored", async () => {
  const { bench, pool, annotate } = withPool(0);
  const options = {
    scaledownunneededtime: "1m30s",
    maxnodeprovisiontime: "20m",
    scaledownutilizationthreshold: "0.4",
    scaledownunreadytime: "soon",
    maxnodestartuptime: "-5m",
    scaledowngpuutilizationthreshold: "50",
  };
  for (const [name, value] of Object.entries(options))
    annotate({ [`cluster.x-k8s.io/autoscaling-options-${name}`]: value });

  expect((await bench.read(pool)).tuning).toEqual({
    unneededTimeMs: 90_000,
    provisionTimeoutMs: 1_200_000,
    utilizationThreshold: 0.4,
  });
});

test("an unmet condition is quoted as progress, and is no failure", async () => {
  const { bench, pool } = withPool(0, { flavour: "v1beta2", failuresShowAs: "condition" });
  pool.behaviour.stock = 0;

  expect(await bench.growUntilFailure(pool, 0, 1)).toBeUndefined();
  expect((await bench.read(pool)).instances).toMatchObject([
    { state: "starting", progress: "InfrastructureReady is False: no capacity is left for this machine type" },
  ]);
});

test("a Machine that fails after it got a node is not given back", async () => {
  const { bench, api, pool } = withPool(2);
  api.patch("Machine", "default/web-1", { status: { phase: "Failed", failureMessage: "instance is unreachable" } });

  expect(valueOf(await bench.giveBack(pool, 2))).toEqual({ target: 2 });
});

test.each([
  ["InsufficientInstanceCapacity: We currently do not have sufficient m5.large capacity", "capacity"],
  ["ZONE_RESOURCE_POOL_EXHAUSTED", "capacity"],
  ["No valid host was found", "capacity"],
  ["VcpuLimitExceeded: You have requested more vCPU capacity than your current vCPU limit", "quota"],
  ["Quota exceeded for cores", "quota"],
  ["the image was not found", "rejected"],
])("a MachinePool that fails with %j has a failure of kind %s", async (failureMessage, kind) => {
  const { bench, pool, patch } = withPool(1, { kind: "MachinePool" });

  patch({ status: { phase: "Failed", failureMessage } });

  expect(await bench.failureOf(pool, {})).toMatchObject({ kind, message: expect.stringContaining(failureMessage) });
});

test("diagnosis names a missing right and a pool that cannot start from zero", async () => {
  const { bench, api } = withPool(0, { capacityFrom: "template" });
  api.allows = ({ verb, group }) => verb !== "delete" && !group.startsWith("infrastructure");

  const findings = await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));

  expect(findings.filter(({ ok }) => !ok).map(({ check }) => check)).toEqual([
    "MachineDeployment/default/web",
    "delete machines",
  ]);
});
