import { describe, expect, test } from "vitest";
import { ZONE_LABEL } from "../../lib/model/node.ts";
import { preview } from "../../lib/reconcile/preview.ts";
import { setPaused } from "../../lib/reconcile/pause.ts";
import { World } from "../../lib/simulation/world.ts";
import { evictions, KINDS, minutes, nodeNames, tainted, verdicts } from "../scenario.ts";
import { aDearNode, aMixedPair, raises, REPLACE, untilPhase } from "./consolidation-worlds.ts";

describe.each(KINDS)("on %s", (kind) => {
  test("a dear node is replaced by a cheaper one, which is Ready before any pod moves", async () => {
    const { world, dear, cheap } = aDearNode({ kind });
    await world.runUntil(() => tainted(world).some((name) => nodeNames(world, dear).includes(name)), minutes(10));
    expect(world.nodes(cheap)[0]?.status?.conditions).toContainEqual(
      expect.objectContaining({ type: "Ready", status: "True" }),
    );
    expect(evictions(world)).toEqual([]);
    await world.runUntil(() => dear.target === 0, minutes(5));
    await world.settle();
    expect([cheap.target, world.running(), evictions(world).length]).toEqual([1, 2, 2]);
    expect(world.state?.counters.nodesRemoved).toEqual({ consolidation: 1 });
    expect(world.state?.consolidation).toBeUndefined();
  });

  test("work returns from a fallback pool once the preferred one delivers again, though it costs more", async () => {
    const world = new World({ config: { scaleDown: REPLACE } });
    const preferred = world.addPool("preferred", { kind, stock: 0, config: { priority: 1, price: 2 } });
    const fallback = world.addPool("fallback", { kind, zone: 2, config: { price: 1 } });
    world.addWorkload("web", { cpu: 3, replicas: 3 });
    await world.runUntil(() => world.running() === 3);
    await world.runFor(minutes(30));
    expect([fallback.target, evictions(world)]).toEqual([3, []]);
    preferred.behaviour.stock = Infinity;
    await world.runUntil(() => fallback.target === 0, minutes(90));
    await world.runFor(minutes(30));
    expect([preferred.target, fallback.target, world.running(), evictions(world).length]).toEqual([3, 0, 3, 3]);
  });
});

test("each pod moves once, to the node that was bought for it, where the scheduler left alone would mix them", async () => {
  const { world, old } = aMixedPair();
  let pending = 0;
  await world.runUntil(
    () => (
      (pending += world.cluster.models.podsOn("").filter((pod) => pod.unschedulableSinceMs).length),
      old.target === 0
    ),
  );
  expect(world.targets()).toEqual({ old: 0, compute: 1, memory: 1 });
  expect(new Set(world.pods("cruncher").map(({ node }) => node))).toEqual(new Set(["compute-0"]));
  expect([pending, world.running(), evictions(world).length]).toEqual([0, 8, 8]);
});

test("a workload with no budget loses the pods of one node at a time", async () => {
  const world = new World({ config: { scaleDown: REPLACE } });
  const old = world.addPool("old", { size: 3, config: { price: 1 } });
  world.addPool("big", { cpu: 16, config: { price: 2 } });
  world.addWorkload("web", { cpu: 3, replicas: 3, startsInMs: 40_000 });
  await world.runUntil(() => world.running() === 3);
  let fewest = 3;
  await world.runUntil(() => ((fewest = Math.min(fewest, world.running())), old.target === 0));
  expect([fewest, raises(world)]).toEqual([2, ["big 1"]]);
});

test("pods that must be spread over zones are replaced zone by zone", async () => {
  const world = new World({ config: { scaleDown: REPLACE } });
  for (const zone of [1, 2]) {
    world.addPool(`dear-${zone}`, { size: 1, cpu: 12, zone, config: { price: 1 } });
    world.addPool(`cheap-${zone}`, { cpu: 8, zone, config: { price: zone / 4 } });
  }
  const spread = { topologyKey: ZONE_LABEL, maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" };
  const topologySpreadConstraints = [{ ...spread, labelSelector: { matchLabels: { app: "web" } } }];
  world.addWorkload("web", { cpu: "3500m", replicas: 4, topologySpreadConstraints });
  await world.runFor(minutes(30));
  expect(world.targets()).toEqual({ "dear-1": 0, "cheap-1": 1, "dear-2": 0, "cheap-2": 1 });
  expect(world.running()).toBe(4);
});

test("a preferred pool that is short of machines gets as much work back as it can take", async () => {
  const world = new World({ config: { scaleDown: REPLACE } });
  world.addPool("fallback", { size: 4 });
  world.addPool("preferred", { stock: 2, zone: 2, config: { priority: 1 } });
  world.addWorkload("web", { cpu: 3, replicas: 4 });
  await world.runUntil(() => world.targets().fallback === 2, minutes(120));
  await world.runFor(minutes(60));
  expect([world.targets().fallback, world.running(), evictions(world).length]).toEqual([2, 4, 2]);
});

describe("nothing is bought or moved", () => {
  const noEviction = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  test.each<[string, Parameters<typeof aDearNode>[0]]>([
    ["unless replace is on", { scaleDown: { replace: false } }],
    ["for a saving below the minimum", { cheap: { config: { price: 0.96 } } }],
    ["for a saving below a minimum that the config raises", { scaleDown: { minimumSaving: 0.6 } }],
    ["for no saving, even with no minimum", { cheap: { config: { price: 1 } }, scaleDown: { minimumSaving: 0 } }],
    ["to a pool of lower priority", { dear: { config: { price: 1, priority: 1 } } }],
    ["to another zone for a saving", { dear: { zone: 1 }, cheap: { zone: 2 } }],
    ["beyond a pool's maximum", { cheap: { max: 0 } }],
    ["beyond a cluster limit, even for a moment", { limits: { nodes: 1 } }],
    ["below a pool's minimum", { dear: { min: 1 } }],
    ["below a cluster minimum", { scaleDown: { minimums: { cpu: 8 } } }],
    ["in a pool that is not ours", { cheap: { ours: false } }],
    ["for a pod that must not be evicted", { web: { annotations: noEviction } }],
    [
      "for a pod that cannot run on the cheaper node",
      { cheap: { taints: [{ key: "special", effect: "NoSchedule" }] } },
    ],
    ["from a pool that grew within delayAfterAdd", { scaleDown: { delayAfterAdd: "2h" } }],
    ["before the unneeded time", { scaleDown: { unneededTime: "15m" } }],
  ])("%s", async (_, options) => {
    const { world } = aDearNode(options);
    await world.runFor(minutes(10));
    expect(world.writes()).toEqual([]);
  });

  test("to a pool whose zone is unknown, in a cluster that spans zones", async () => {
    const { world } = aDearNode({ dear: { zone: 1 } });
    world.addNode("far", { cpu: 1, labels: { [ZONE_LABEL]: "elsewhere" } });
    await world.runFor(minutes(10));
    expect(world.writes()).toEqual([]);
  });

  test.each([
    ["a label", { matchLabels: { app: "web" } }],
    ["one of several values", { matchExpressions: [{ key: "app", operator: "In", values: ["api", "web"] }] }],
    ["a label's presence", { matchExpressions: [{ key: "app", operator: "Exists" }] }],
    ["its whole namespace", {}],
  ])("while a budget that selects by %s allows no disruption", async (_, selector) => {
    const { world } = aDearNode();
    world.addBudget("web", { minAvailable: 2, selector });
    await world.runFor(minutes(10));
    expect(world.writes()).toEqual([]);
  });

  test("while a hold keeps the pool's size, or room on the node", async () => {
    for (const ask of [
      { pool: "dear", nodes: 1 },
      { pods: 1, pod: { requests: { cpu: "4" } } },
    ]) {
      const { world, dear } = aDearNode();
      await world.hold("launch", { ...ask, duration: "15m" });
      await world.runFor(minutes(14));
      expect(world.writes()).toEqual([]);
      await world.runUntil(() => dear.target === 0, minutes(15));
    }
  });

  test("outside the windows", async () => {
    const windows = [{ cron: "0 11 * * *", duration: "1h" }];
    const { world, dear } = aDearNode({ startMs: Date.parse("2027-01-04T10:45:00Z"), scaleDown: { windows } });
    await world.runFor(minutes(14));
    expect(world.writes()).toEqual([]);
    await world.runUntil(() => dear.target === 0, minutes(10));
  });

  test("while nodes are on their way for pending pods", async () => {
    const { world, dear } = aDearNode();
    world.addPool("slow", {
      bootMs: minutes(10),
      labels: { role: "batch" },
      taints: [{ key: "batch", effect: "NoSchedule" }],
    });
    world.addPod("job", { nodeSelector: { role: "batch" }, tolerations: [{ key: "batch", operator: "Exists" }] });
    await world.runUntil(() => world.running("job"));
    expect(raises(world)).toEqual(["slow 1"]);
    await world.runUntil(() => dear.target === 0, minutes(10));
  });
});

describe("nothing is drained, and what came goes,", () => {
  test("when one of the new nodes does not come", async () => {
    const { world, compute, memory } = aMixedPair({ scaleDown: { unneededTime: "10m", delayAfterAdd: "10m" } });
    Object.assign(memory.behaviour, { stock: 0, failAfterMs: minutes(3) });
    await world.runUntil(() => world.nodes(compute).length === 1);
    await world.runUntil(() => compute.target + memory.target === 0, minutes(6));
    expect([world.targets().old, evictions(world), world.running()]).toEqual([2, [], 8]);
  });

  test.each<[string, (world: World) => unknown]>([
    ["when the pods no longer fit", (world) => world.scale("web", 5)],
    ["when a pod that must stay has landed", (world) => world.addPod("bare", { nodeName: "dear-0" })],
    ["when replace is turned off", (world) => world.configure({ scaleDown: { replace: false } })],
    ["when the old pool is paused", (world) => world.command((cluster, by) => setPaused(cluster, "dear", true, by))],
  ])("%s", async (_, change) => {
    const { world, dear, cheap } = aDearNode({ scaleDown: { unneededTime: "10m", delayAfterAdd: "10m" } });
    await world.runUntil(() => cheap.target === 1);
    await change(world);
    await world.runUntil(() => cheap.target === 0, minutes(6));
    await world.settle();
    expect([dear.target, evictions(world), raises(world)]).toEqual([1, [], ["cheap 1"]]);
  });
});

test("a pending pod gets a new node that was being kept, and nothing more is bought for it", async () => {
  const { world } = aDearNode();
  await world.runUntil(() => tainted(world).includes("cheap-0"));
  world.addPod("filler", { cpu: 3, nodeName: "dear-0" });
  world.addWorkload("urgent", { cpu: 3 });
  expect(await world.runUntil(() => world.running("urgent"))).toBeLessThan(10_000);
  await world.runFor(minutes(10));
  expect([raises(world), evictions(world), tainted(world)]).toEqual([["cheap 1"], [], []]);
});

test("a new node that fails in the middle ends the moves", async () => {
  const { world, old } = aMixedPair({ stopsInMs: 20_000 });
  await world.runUntil(() => evictions(world).length > 0);
  const [kept = ""] = tainted(world).filter((name) => !name.startsWith("old"));
  world.cluster.kubelets.setReady(kept, false);
  await world.runFor(minutes(2));
  expect([old.target, tainted(world), world.running()]).toEqual([2, [], 8]);
});

test("a new node is kept while it waits for the others, however short the timers", async () => {
  const { world, old, memory } = aMixedPair({ scaleDown: { unneededTime: "1m" } });
  memory.behaviour.bootMs = minutes(10);
  await world.runUntil(() => old.target === 0);
  expect(raises(world).sort()).toEqual(["compute 1", "memory 1"]);
});

test("a preview shows the purchase, and each node says what is going on", async () => {
  const { world, cheap } = aDearNode();
  await world.runFor(minutes(1.5));
  const resume = world.faults.fail((call, body) => body.includes(String.raw`\"buying\"`));
  const before = await world.command(preview);
  expect(before.nodes[0]?.detail).toMatch(/^1 of cheap can do the work of 1 node for 50% less; that can start in /);
  await world.runFor(minutes(2));
  const due = await world.command(preview);
  expect(due.nodes).toMatchObject([{ node: "dear-0", reason: "replaceable" }]);
  expect(due.actions).toMatchObject([{ kind: "grow", pool: "cheap", from: 0, to: 1, reason: "consolidation" }]);
  expect(cheap.target).toBe(0);
  resume();
  await untilPhase(world, "ready");
  expect(await verdicts(world)).toEqual({ "dear-0": "being-replaced", "cheap-0": "replacement" });
  await untilPhase(world, "draining");
  expect(await verdicts(world)).toEqual({ "dear-0": "draining", "cheap-0": "replacement" });
});

test("a steady cluster is left alone for hours, whether scale-up or consolidation shaped it", async () => {
  const world = new World({ config: { listen: false, scaleDown: REPLACE } });
  world.addPool("old", { size: 4, cpu: 8 });
  for (const cpu of [4, 16])
    for (const ratio of [2, 8]) world.addPool(`c${cpu}-r${ratio}`, { cpu, memoryGi: cpu * ratio });
  world.addDaemonSet("agent", { cpu: "200m" });
  for (const [name, cpu, memory] of [
    ["web", "1", "1Gi"],
    ["api", "500m", "2Gi"],
    ["cache", "1500m", "8Gi"],
  ]) {
    world.addWorkload(name, { cpu, memory, replicas: 6 });
    world.addBudget(name, { maxUnavailable: 2 });
  }
  for (const replicas of [6, 25]) {
    world.scale("web", replicas);
    await world.runFor(minutes(60));
    const known = world.writes().length;
    await world.runFor(minutes(180));
    expect([world.writes().slice(known), world.running()]).toEqual([[], 12 + replicas]);
  }
  expect(world.state?.counters.nodesRemoved.consolidation).toBeGreaterThan(0);
}, 120_000);
