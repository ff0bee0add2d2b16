import { describe, expect, test } from "vitest";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { isCloudWrite } from "../../lib/simulation/faults.ts";
import { World } from "../../lib/simulation/world.ts";
import { grown } from "./grow/scenario.ts";

const QUICK_SHRINK = { scaleDown: { unneededTime: "1m", delayAfterAdd: "1m" } };

describe("pools that do not deliver", () => {
  test.each([
    ["never join", { registers: false }],
    ["fail slowly", { stock: 0, failAfterMs: 7 * MINUTE_MS }],
  ])("when the machines of two preferred pools %s, the third is tried before either again", async (_, fault) => {
    const world = new World({ config: { scaleUp: { provisionTimeout: "8m" } } });
    world.addPool("a", { ...fault, config: { priority: 3 } });
    world.addPool("b", { ...fault, config: { priority: 2 } });
    world.addPool("c");
    world.addPod("web", { cpu: 3 });
    await world.runFor(10 * MINUTE_MS);
    world.functions.coldStart();
    await world.runUntil(() => world.running() === 1, 10 * MINUTE_MS);
    expect(raised(world).map(({ pool }) => pool)).toEqual(["a", "b", "c"]);
  });

  test("a backoff doubles with each failure, and ends", async () => {
    const world = new World({ config: { scaleUp: { initialBackoff: "1m" } } });
    const pool = world.addPool("only", { stock: 0 });
    world.addPod("web", { cpu: 3 });
    await world.runUntil(() => raised(world).length === 4);
    pool.behaviour.stock = 1;
    await world.runUntil(() => world.running() === 1);
    const times = raised(world).map(({ atMs }) => atMs);
    expect(times.slice(1).map((atMs, index) => Math.floor((atMs - times[index]) / MINUTE_MS))).toEqual([1, 2, 4]);
  });

  test.each([
    ["fail", { stock: 3 }],
    ["never come", { bootMs: 999 * MINUTE_MS }],
  ])("when demand leaves an order whose machines %s, only those machines go", async (_, fault) => {
    const world = new World({ config: { scaleUp: { provisionTimeout: "3m" } } });
    const pool = world.addPool("work", { size: 3, ...fault });
    world.addWorkload("old", { replicas: 3, cpu: 3 });
    world.addWorkload("new", { replicas: 2, cpu: 3 });
    await world.runUntil(() => pool.target === 5);
    world.scale("new", 0);
    await world.settle();
    expect(pool.machines.map(({ nodeName }) => nodeName)).toEqual(["work-0", "work-1", "work-2"]);
    expect([pool.target, world.running("old")]).toEqual([3, 3]);
  });

  test.each([403, 409, 500])("a pool whose size cannot be corrected (%i) stops no other", async (status) => {
    const world = new World();
    const sick = world.addPool("sick", { size: 1, stock: 1, labels: { team: "a" } });
    world.addPool("well", { labels: { team: "b" } });
    world.addWorkload("first", { replicas: 2, cpu: 3, nodeSelector: { team: "a" } });
    await world.runUntil(() => sick.target === 2);
    world.faults.fail((call) => isCloudWrite(call) && call.url.pathname.includes("sick"), status);
    await world.runFor(MINUTE_MS);
    world.addPod("second", { cpu: 3, nodeSelector: { team: "b" } });
    await world.runFor(1000);
    expect(world.targets()).toEqual({ sick: 2, well: 1 });
    expect(world.status.report.pools.find(({ name }) => name === "sick")).toMatchObject({
      ready: 1,
      backoff: { kind: "capacity" },
    });
  });
});

describe("nodes that are still starting count as room", () => {
  const late = 4 * MINUTE_MS;
  test.each([
    ["its GPU", { gpuAfterMs: late }],
    ["Ready", { readyAfterMs: late }],
    ["Cilium", { taint: { key: "node.cilium.io/agent-not-ready", liftedAfterMs: late } }],
    ["a taint that we have not heard of", { taint: { key: "example.com/warming", liftedAfterMs: late } }],
    ["a taint named in the config", { taint: { key: "example.com/slow", liftedAfterMs: 2 * late } }],
  ])("a node that waits for %s is neither bought again nor removed, and the pool still grows", async (_, startup) => {
    const world = new World({ config: { ...QUICK_SHRINK, scaleUp: { startupTaints: ["example.com/slow"] } } });
    const pool = world.addPool("gpu", { gpus: 1, startup });
    world.addWorkload("train", { gpus: 1 });
    await grown(world, 10 * MINUTE_MS);
    expect(world.machinesEverCreated()).toBe(1);
    world.scale("train", 2);
    await world.runFor(1000);
    expect(pool.target).toBe(2);
  });

  test("a node whose GPU never shows stops counting at its deadline, and another pool serves the pod", async () => {
    const world = new World({ config: { scaleUp: { startupTimeout: "3m" } } });
    const broken = world.addPool("broken", {
      gpus: 1,
      startup: { gpuAfterMs: 999 * MINUTE_MS },
      config: { priority: 1 },
    });
    world.addPool("spare", { gpus: 1 });
    world.addPod("train", { gpus: 1 });
    expect(await world.runUntil(() => world.running() === 1)).toBeLessThan(5 * MINUTE_MS);
    expect(world.machinesEverCreated(broken)).toBe(1);
  });
});

describe("what a new node really offers", () => {
  test.each([
    [3, 2],
    [8, 4],
  ])("beside 450m of DaemonSets, %i pods of 200m need %i nodes of one CPU, in one step", async (replicas, nodes) => {
    const world = new World();
    world.addPool("work", { cpu: 1, size: 1 });
    world.addDaemonSet("logs", { cpu: "250m" });
    world.addDaemonSet("mesh", { cpu: "200m" });
    world.addDaemonSet("elsewhere", { cpu: "500m", nodeSelector: { gpu: "yes" } });
    await world.runFor(5000);
    world.addWorkload("web", { replicas, cpu: "200m" });
    await grown(world);
    expect(world.resizes()).toMatchObject([{ from: 1, to: nodes }]);
  });

  /** Lets Spillway see the pool's one node as `prepare` leaves it, and then takes the pool to zero. */
  async function emptiedAfter(prepare: (world: World) => void) {
    const world = new World({ scheduled: false });
    const pool = world.addPool("work", { size: 1 });
    prepare(world);
    await world.runFor(5000);
    world.functions.start();
    await world.runFor(5000);
    pool.resizeByHand(0);
    await world.runFor(MINUTE_MS);
    world.functions.coldStart();
    return { world, pool };
  }

  const labelled = (world) => world.cluster.patch("Node", "work-0", { metadata: { labels: { disk: "ssd" } } });

  test("an empty pool is known by a label that only its real node had", async () => {
    const { world, pool } = await emptiedAfter(labelled);
    world.addPod("db", { nodeSelector: { disk: "ssd" } });
    await world.runFor(1000);
    expect(pool.target).toBe(1);
  });

  test("the real node is forgotten when the pool's definition changes", async () => {
    const { world, pool } = await emptiedAfter(labelled);
    const template = { spec: { infrastructureRef: { name: "another" } } };
    world.cluster.patch("MachineDeployment", "default/work", { spec: { template } });
    world.addPod("db", { nodeSelector: { disk: "ssd" } });
    await world.runFor(MINUTE_MS);
    expect(pool.target).toBe(0);
  });

  test.each([
    [
      "the kubelet's reserve",
      (world) => world.cluster.patch("Node", "work-0", { status: { allocatable: { cpu: "3" } } }),
    ],
    [
      "a static pod",
      (world) =>
        world.addPod("proxy", { cpu: 1, nodeName: "work-0", annotations: { "kubernetes.io/config.mirror": "x" } }),
    ],
    [
      "what admission added to a DaemonSet's pod",
      (world) => {
        world.addDaemonSet("agent", { cpu: 0 });
        world.cluster.on("Pod", ({ type, object: { metadata } }) => {
          if (type === "ADDED" && metadata.labels.app === "agent")
            world.cluster.patch("Pod", `default/${metadata.name}`, { spec: { overhead: { cpu: "1" } } });
        });
      },
    ],
  ])("scale from zero allows for %s", async (_, prepare) => {
    const { world, pool } = await emptiedAfter(prepare);
    world.addWorkload("web", { replicas: 12, cpu: 1 });
    await world.runFor(1000);
    expect(pool.target).toBe(4);
  });
});

function raised(world: World) {
  return world.resizes().filter(({ from, to }) => to > from);
}
