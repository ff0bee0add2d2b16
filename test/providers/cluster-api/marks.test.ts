import { expect, test } from "vitest";
import { machineSetManifest } from "../../../lib/simulation/cluster-api/manifests.ts";
import { valueOf } from "../bench.ts";
import { withPool } from "./subject.ts";

const MARK = "cluster.x-k8s.io/delete-machine";
const CONFLICT = { ok: false, failure: { kind: "conflict" } };
const marking = (value: string) => ({ metadata: { annotations: { [MARK]: value } } });

test("a mark that a killed removal left behind does not divert the next one", async () => {
  const { bench, api, pool, marked } = withPool(3);
  api.patch("Machine", "default/web-0", marking("spillway:earlier"));

  valueOf(await bench.remove(pool, 3, ["web-2"]));
  await bench.settle();

  expect(bench.working(pool)).toEqual(["web-0", "web-1"]);
  expect(marked()).toEqual([]);
});

test("nor does it divert a give-back", async () => {
  const { bench, api, pool } = withPool(2);
  pool.behaviour.stock = 2;
  await bench.growUntilFailure(pool, 2, 3);
  api.patch("Machine", "default/web-0", marking("spillway:earlier"));

  await bench.giveBackAll(pool);

  expect(pool.machines.map(({ nodeName }) => nodeName)).toEqual(["web-0", "web-1"]);
});

test("a person's mark stays, and stops every decrement that it could divert", async () => {
  const { bench, api, pool, marked } = withPool(3);
  api.patch("Machine", "default/web-0", marking(""));

  expect((await bench.read(pool)).shrinkBarred?.detail).toContain("Machine web-0");
  expect(await bench.remove(pool, 3, ["web-2"])).toMatchObject(CONFLICT);
  pool.behaviour.stock = 3;
  await bench.growUntilFailure(pool, 3, 4);
  expect(await bench.giveBack(pool, 4)).toMatchObject(CONFLICT);

  expect(marked()).toEqual(["web-0"]);
  expect(pool.target).toBe(4);
});

test("marks are lifted when the decrement is refused", async () => {
  const { bench, api, pool, marked } = withPool(3);
  api.allows = ({ resource }) => !resource.endsWith("/scale");

  expect(await bench.remove(pool, 3, ["web-1", "web-2"])).toMatchObject({
    failure: { kind: "denied", message: expect.stringContaining("machinedeployments/scale") },
  });
  expect(marked()).toEqual([]);
});

test("replicas stay when a Machine cannot be marked", async () => {
  const { bench, api, pool } = withPool(3);
  api.allows = ({ verb, resource }) => verb !== "patch" || resource !== "machines";

  expect(await bench.remove(pool, 3, ["web-2"])).toMatchObject({ failure: { kind: "denied" } });
  expect(pool.target).toBe(3);
});

test("a resize that lands between the read and the decrement wins, and the marks are lifted", async () => {
  const { bench, api, pool, marked } = withPool(3);
  const stop = api.on("Machine", () => (stop(), pool.resizeByHand(5)));

  expect(await bench.remove(pool, 3, ["web-2"])).toMatchObject(CONFLICT);
  expect([pool.target, marked()]).toEqual([5, []]);
});

test("a controller's status update between the read and the write does not stop it", async () => {
  const { bench, api, pool, patch } = withPool(3);
  const stop = api.on("Machine", () => (stop(), patch({ status: { phase: "Running" } })));

  expect(valueOf(await bench.remove(pool, 3, ["web-2"]))).toEqual({ target: 2, removed: ["web-2"] });
});

test("two removals follow each other while the controller lags, and each takes its own Machine", async () => {
  const { bench, pool } = withPool(4, { lagMs: 60_000 });

  valueOf(await bench.remove(pool, 4, ["web-3"]));
  expect((await bench.read(pool)).instances.at(-1)?.state).toBe("leaving");
  valueOf(await bench.remove(pool, 3, ["web-2"]));
  await bench.settle();

  expect(bench.working(pool)).toEqual(["web-0", "web-1"]);
});

test("the loser of two equal removals leaves the mark that the winner's decrement needs", async () => {
  const { bench, pool } = withPool(3, { lagMs: 60_000 });
  const change = { from: 3, instanceIds: ["web-2"], replace: false, token: "twin" };

  await bench.call((_, deadlineMs) =>
    Promise.all([0, 1].map(() => bench.coldProvider().remove(pool.id, change, deadlineMs))),
  );
  await bench.settle();

  expect(bench.working(pool)).toEqual(["web-0", "web-1"]);
});

test("a Machine that is deleting for another reason does not absorb a removal", async () => {
  const { bench, api, pool } = withPool(3);
  api.terminate("Machine", "default/web-0");

  expect(await bench.remove(pool, 3, ["web-2"])).toMatchObject(CONFLICT);
  expect(pool.target).toBe(3);
});

test("more Machines than replicas lead to no write", async () => {
  const { bench, pool, marked } = withPool(3, { lagMs: 60_000 });
  pool.resizeByHand(2);

  expect(await bench.remove(pool, 2, ["web-2"])).toMatchObject(CONFLICT);
  expect(valueOf(await bench.giveBack(pool, 2))).toEqual({ target: 2 });
  expect([pool.target, marked()]).toEqual([2, []]);
});

test("during a rollout a pool grows but does not shrink, and its old Machines are outdated", async () => {
  const { bench, api, pool, patch } = withPool(2);
  pool.createsMachines = false;
  api.create(machineSetManifest(patch({ spec: { template: { spec: { bootstrap: { dataSecretName: "new" } } } } }), 2));

  expect(await bench.read(pool)).toMatchObject({
    shrinkBarred: { reason: "rollout" },
    instances: [{ outdated: true }, { outdated: true }],
  });
  expect(await bench.remove(pool, 2, ["web-1"])).toMatchObject(CONFLICT);
  valueOf(await bench.grow(pool, 2, 3));
  expect(await bench.giveBack(pool, 3)).toMatchObject(CONFLICT);
});

test("a MachinePool without Machines grows and gives back, but loses no node", async () => {
  const { bench, pool } = withPool(2, { kind: "MachinePool", poolMachines: false });
  pool.behaviour.stock = 3;
  const seen = await bench.read(pool);

  expect(seen.shrinkBarred?.reason).toBe("cannot-remove-by-name");
  expect(seen.instances.flatMap((instance) => bench.nodesOf(seen, instance))).toEqual(["web-0", "web-1"]);
  expect(await bench.remove(pool, 2, [seen.instances[1]!.id])).toMatchObject(CONFLICT);
  valueOf(await bench.grow(pool, 2, 5));
  await bench.settle();
  await bench.giveBackAll(pool);

  expect([pool.target, bench.lostNodes()]).toEqual([3, []]);
});

test("OpenShift gets both of its delete annotations", async () => {
  const { bench, api, pool } = withPool(1, { flavour: "openshift" });

  valueOf(await bench.remove(pool, 1, ["openshift-machine-api/web-0"]));

  expect(Object.keys(api.list("Machine")[0]!.metadata.annotations!)).toEqual([
    "machine.openshift.io/delete-machine",
    "machine.openshift.io/cluster-api-delete-machine",
  ]);
});
