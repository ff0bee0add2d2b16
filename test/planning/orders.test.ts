import { describe, expect, test } from "vitest";
import { nextWaits } from "../../lib/planning/pools/waits.ts";
import { setPaused } from "../../lib/reconcile/pause.ts";
import { World } from "../../lib/simulation/world.ts";
import { KINDS, minutes, nodeNames, tainted } from "../scenario.ts";
import { addRequest, addTemplate, conditionsOf } from "./requests.ts";

test("arrivals end the oldest waits, a give-back the newest, and a raise starts its own", () => {
  const waits = [
    { sinceMs: 1, count: 2 },
    { sinceMs: 2, count: 3 },
  ];
  expect(nextWaits(waits, 3, 2, 9)).toEqual([{ sinceMs: 2, count: 2 }]);
  expect(nextWaits(waits, 0, 2, 9)).toEqual([{ sinceMs: 1, count: 2 }]);
  expect(nextWaits(waits, 2, 5, 9)).toEqual([waits[1], { sinceMs: 9, count: 2 }]);
});

describe.each(KINDS)("on %s", (kind) => {
  test("a pool whose machines never join fails on time, although pods keep trickling in", async () => {
    const world = new World();
    world.addPool("dead", { kind, size: 10, min: 10, registers: false, config: { priority: 1 } });
    const other = world.addPool("other", { kind, zone: 2 });
    world.addWorkload("web", { cpu: 3, replicas: 11 });
    await world.runFor(minutes(10));
    world.scale("web", 12);
    await world.runFor(minutes(7));
    expect(other.target).toBeGreaterThan(0);
    expect(world.state?.counters.failedScaleUps).toEqual({ timeout: 1 });
  });

  test("an instance that may not be removed keeps its pool from neither growing nor shrinking", async () => {
    const world = new World();
    const pool = world.addPool("work", { kind, size: 3, min: 1 });
    world.addWorkload("web", { cpu: 3, replicas: 2 });
    await world.runFor(minutes(1));
    const capacity = { cpu: "1" };
    world.cluster.kubelets.register({ name: "control", labels: {}, taints: [], capacity, allocatable: capacity });
    world.cluster.remove("Node", nodeNames(world, pool)[0] ?? "");
    await world.runFor(minutes(25));
    world.scale("web", 4);
    await world.runUntil(() => world.running() === 4, minutes(3));
    world.scale("web", 1);
    await world.runUntil(() => world.nodes(pool).length === 1, minutes(30));
    expect(world.running()).toBe(1);
  });
});

describe("a cloud that keeps replacing reclaimed nodes", () => {
  function reclaim(world: World) {
    const [pool] = world.pools;
    world.cluster.terminate("Machine", `default/${pool?.machines.find(({ state }) => state === "running")?.id}`);
  }

  test("is not taken to have timed out", async () => {
    const world = new World();
    world.addPool("spot", { size: 10, bootMs: minutes(3) });
    const dear = world.addPool("dear", { config: { price: 9 } });
    world.addWorkload("web", { cpu: 3, replicas: 10 });
    for (let turn = 0; turn < 12; turn++) {
      await world.runFor(minutes(2));
      reclaim(world);
    }
    expect([dear.target, world.state?.counters.failedScaleUps]).toEqual([0, {}]);
    expect(world.machinesEverCreated()).toBeGreaterThan(20);
  });

  test("is not taken to be growing, so its idle nodes go", async () => {
    const world = new World();
    const pool = world.addPool("spot", { size: 10, min: 2 });
    for (let turn = 0; turn < 2; turn++) {
      await world.runFor(minutes(8));
      reclaim(world);
    }
    expect(pool.target).toBeLessThanOrEqual(3);
  });
});

test("nodes that are still starting count as room while their cloud cannot be read", async () => {
  const world = new World();
  const startup = { taint: { key: "node.cilium.io/agent-not-ready", liftedAfterMs: minutes(4) } };
  world.addPool("oci", { kind: "oci-instance-pool", startup, config: { priority: 1 } });
  world.addPool("other");
  world.addWorkload("web", { cpu: 3, replicas: 3 });
  await world.runFor(minutes(1) + 10_000);
  world.faults.fail(/\/20160918\//);
  await world.runUntil(() => world.running() === 3, minutes(5));
  expect(world.targets()).toEqual({ oci: 3, other: 0 });
});

test("pods do not wait for a draining node whose pool is paused", async () => {
  const world = new World();
  world.addPool("idle", { size: 1 });
  const other = world.addPool("other");
  await world.runUntil(() => tainted(world).length > 0);
  await world.command((cluster, deadlineMs) => setPaused(cluster, "idle", true, deadlineMs));
  world.addWorkload("web");
  await world.runUntil(() => world.running(), minutes(2));
  expect(other.target).toBe(1);
});

test("while ProvisioningRequests cannot be read, pods get nodes and booked nodes stay", async () => {
  const world = new World({ config: { scaleDown: { unneededTime: "1m", delayAfterAdd: "0s" } } });
  const pool = world.addPool("work");
  world.addPool("large", { cpu: 16, config: { price: 9 } });
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "job", { worker: 2 });
  await world.runUntil(() => conditionsOf(world, "job").Provisioned?.startsWith("True"));
  world.faults.fail(/provisioningrequests/);
  world.addWorkload("big", { cpu: 15 });
  await world.runFor(minutes(6));
  expect([world.running(), pool.target]).toEqual([1, 2]);
});

test("when reading every pod takes too long, pods that do not need it still get nodes", async () => {
  const world = new World();
  world.addPool("work");
  world.faults.inject(/\/pods\?.*fieldSelector=status/, { kind: "hang" });
  world.addWorkload("web", { cpu: 3 });
  await world.runUntil(() => world.running(), minutes(3));
  await world.runFor(1000);
  expect(world.logs.map(({ message }) => message)).toContainEqual(
    expect.stringContaining("not all pods could be read"),
  );
});

test("an order stays room in a pass whose provider cannot describe the pool's nodes", async () => {
  const world = new World();
  world.addPool("ovh", { kind: "ovhcloud", bootMs: minutes(3), config: { priority: 1 } });
  world.addPool("other");
  world.addWorkload("web", { cpu: 3 });
  await world.runFor(10_000);
  world.faults.fail(/flavor/);
  world.functions.coldStart();
  await world.runUntil(() => world.running(), minutes(5));
  expect(world.targets()).toEqual({ ovh: 1, other: 0 });
});

test("a pool is not raised again before its controller has acted on a removal", async () => {
  const config = { scaleUp: { initialBackoff: "0s" } };
  const world = new World({ config, switches: { clusterApi: { lagMs: 3000 } } });
  const pool = world.addPool("work", { registers: false });
  world.addWorkload("web", { cpu: 3 });
  await world.runFor(minutes(10));
  pool.behaviour.registers = true;
  await world.runUntil(() => world.running(), minutes(8));
  expect(pool.target).toBe(1);
});

test("an OKE pool at its minimum is asked again when its failure shows only in a work request", async () => {
  const world = new World({ switches: { oci: { okeFailure: "work-request", givesUpAfterMs: minutes(1) } } });
  const pool = world.addPool("work", { kind: "oke-node-pool", min: 1, stock: 0 });
  await world.runFor(minutes(3));
  pool.behaviour.stock = 1;
  await world.runUntil(() => world.nodes().length === 1, minutes(10));
  expect(pool.target).toBe(1);
});
