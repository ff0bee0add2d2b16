import { expect, test } from "vitest";
import { World } from "../../../lib/simulation/world.ts";
import { minutes } from "../../scenario.ts";

const MEMBERS = /GET .*instancePools\/[^/]+\/instances/;
const NOTHING = { kind: "refuse", reply: { status: 200, body: "[]" } } as const;
const problems = (world) => world.status?.report.problems.map(({ reason }) => reason);

function aBusyPool(kind) {
  const world = new World({ config: { scaleUp: { provisionTimeout: "2m" } } });
  const pool = world.addPool("web", { kind, size: 3, stock: 3 });
  world.addWorkload("web", { replicas: 3, cpu: 3 });
  return { world, pool };
}

test("ready nodes whose instances vanish from the listing are not given back", async () => {
  const { world } = aBusyPool("oci-instance-pool");
  await world.runFor(minutes(1));
  world.faults.inject(MEMBERS, NOTHING);
  await world.runFor(minutes(5));
  expect([world.resizes(), problems(world)]).toEqual([[], ["suspect-mapping"]]);
});

test("nor are they when they were never listed, if OCI counts them as running", async () => {
  const { world } = aBusyPool("oci-instance-pool");
  world.faults.inject(MEMBERS, NOTHING);
  await world.runFor(minutes(5));
  expect([world.resizes(), problems(world)]).toEqual([[], ["write-refused"]]);
});

test("a node of no pool does not hold up a give-back", async () => {
  const { world, pool } = aBusyPool("oci-instance-pool");
  const amounts = { cpu: "1", memory: "1Gi", pods: "10" };
  const status = { capacity: amounts, allocatable: amounts, conditions: [{ type: "Ready", status: "True" }] };
  world.apply({ apiVersion: "v1", kind: "Node", metadata: { name: "control" }, status });
  world.scale("web", 4);
  await world.runFor(minutes(3));
  expect([world.resizes().map(({ to }) => to), pool.target]).toEqual([[4, 3], 3]);
});

test("an OKE pool that is sent without its nodes is unreadable", async () => {
  const { world, pool } = aBusyPool("oke-node-pool");
  const body = JSON.stringify({
    ...pool.fields,
    id: pool.id,
    name: "web",
    nodeConfigDetails: { size: 3 },
    nodes: null,
  });
  world.faults.inject(/GET .*nodePools\/[^/]+$/, { kind: "refuse", reply: { status: 200, body } });
  await world.runFor(minutes(5));
  expect(world.resizes()).toEqual([]);
  expect(world.status?.report.problems).toMatchObject([
    { reason: "unreadable", detail: expect.stringContaining("left out the nodes") },
  ]);
});
