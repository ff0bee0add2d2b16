import { describe, expect, test } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../../lib/model/duration.ts";
import { preview } from "../../../lib/reconcile/preview.ts";
import { B3_8 } from "./subject.ts";
import { OvhWorld } from "./world.ts";

const UPDATE = /^PUT .*\/nodepool\//;

describe("resizing", () => {
  test.each(["UPSCALING", "DOWNSCALING"])("a pool that is still %s grows at once", async (status) => {
    const world = new OvhWorld();
    const pool = world.addPool("web");
    pool.forcedStatus = status;
    world.addPod("report", { cpu: 3 });

    await world.runFor(5000);

    expect(pool.target).toBe(1);
  });

  test("a refused resize is a failure, and records no new size", async () => {
    const world = new OvhWorld();
    world.addPool("web");
    world.faults.fail(UPDATE, 400);
    world.addPod("report", { cpu: 3 });

    await world.runFor(2 * MINUTE_MS);

    expect(world.poolStatus("web")).toMatchObject({ target: 0, unfilled: 0, backoff: { kind: "rejected" } });
    expect(world.state?.counters.nodesAdded).toBe(0);
  });

  test.each(["stuck", "no-record"] as const)(
    "when two of five nodes never come (%s), the target really falls to three while other pools scale",
    async (outOfStock) => {
      const world = new OvhWorld({ outOfStock });
      const web = world.addPool("web", { stock: 3, labels: { role: "web" }, config: { provisionTimeout: "4m" } });
      world.addPool("batch", { labels: { role: "batch" } });
      world.addWorkload("web", { replicas: 5, cpu: 3, nodeSelector: { role: "web" } });
      await world.runFor(2 * MINUTE_MS);
      const nodes = world.nodes(web).map(({ metadata }) => metadata.name);

      world.addPod("report", { cpu: 3, nodeSelector: { role: "batch" } });
      await world.runFor(MINUTE_MS);
      expect(world.targets()).toEqual({ web: 5, batch: 1 });
      await world.runUntil(() => web.target === 3, 2 * MINUTE_MS);
      const writes = world.writes();
      await world.runFor(3 * MINUTE_MS);

      expect(world.nodes(web).map(({ metadata }) => metadata.name)).toEqual(nodes);
      expect(world.running()).toBe(4);
      expect(world.writes()).toEqual(writes);
    },
  );

  test("a size that someone else set is built on, and a deleted pool disappears", async () => {
    const world = new OvhWorld();
    const web = world.addPool("web", { size: 1 });
    const old = world.addPool("old");
    await world.runFor(MINUTE_MS);
    web.resizeByHand(3);
    old.deleteByHand();
    await world.runFor(2 * MINUTE_MS);

    world.addWorkload("web", { replicas: 4, cpu: 3 });
    await world.settle();

    expect(world.resizes()).toMatchObject([{ pool: "web", from: 3, to: 4 }]);
    expect(world.status?.report.pools.map(({ name }) => name)).toEqual(["web"]);
  });

  test("with an application credential, a revoked token is renewed, and no secret is logged or saved", async () => {
    const world = new OvhWorld({ auth: "openstack-application-credential" }, { config: { listen: false } });
    world.addPool("web");
    await world.runFor(3 * MINUTE_MS);
    expect(world.calls(/auth\/tokens/)).toHaveLength(1);

    world.clouds.ovhcloud.expireTokens();
    world.addPod("report", { cpu: 3 });
    await world.settle();

    expect(world.running()).toBe(1);
    expect(world.calls(/auth\/tokens/).length).toBeGreaterThan(1);
    expect(JSON.stringify([world.logs, world.state, world.status, world.events()])).not.toMatch(
      /(credential|token)-secret/,
    );
  });
});

describe("nodes and their pools", () => {
  test("a node is placed by its provider id, its name or its label, and none is taken for missing", async () => {
    const world = new OvhWorld();
    const web = world.addPool("web", { size: 3, min: 3 });
    const [unlabelled, named, renamed] = world.nodes(web).map(({ metadata }) => metadata.name);
    world.cluster.patch("Node", unlabelled!, { metadata: { labels: { nodepool: null } } });
    world.cluster.patch("Node", named!, { metadata: { labels: { nodepool: null } }, spec: { providerID: null } });
    world.unregisterNode(renamed!);
    world.addNode("labelled", { labels: { nodepool: "web" } });
    world.addNode("stranger");

    await world.runFor(HOUR_MS / 2);

    const { pools } = await world.command(preview);
    expect(Object.fromEntries(pools[0]!.members.map(({ node, instance }) => [node.name, instance?.id]))).toEqual({
      [unlabelled!]: web.machines[0]!.id,
      [named!]: web.machines[1]!.id,
      labelled: undefined,
    });
    expect(pools[0]!.members).toHaveLength(3);
    expect(world.writes()).toEqual([]);
  });
});

describe("empty pools", () => {
  test.each([
    [{ cpu: "1800m", memory: "5Gi" }, 1],
    [{ cpu: "1900m" }, 0],
    [{ memory: "7Gi" }, 0],
  ])("a pod that asks for %j takes a b3-8 pool to %i", async (requests, target) => {
    const world = new OvhWorld();
    const pool = world.addPool("small", B3_8);
    world.addPod("report", requests);

    await world.runFor(2 * MINUTE_MS);

    expect([pool.target, world.running()]).toEqual([target, target]);
  });

  test("a GPU pod grows the pool of an unheard-of GPU family, which gets longer than others to deliver", async () => {
    const world = new OvhWorld({}, { config: { scaleUp: { provisionTimeout: "1m" } } });
    world.addPool("web");
    const gpu = world.addPool("gpu", { cpu: 12, gpus: 2, bootMs: 3 * MINUTE_MS });
    world.addPod("train", { gpus: 2 });

    await world.runUntil(() => world.running() === 1, 4 * MINUTE_MS);

    expect(world.resizes()).toMatchObject([{ pool: gpu.spec.name, to: 1 }]);
  });

  test("an unknown flavor disables only its own pool", async () => {
    const world = new OvhWorld();
    world.addPool("web");
    world.addPool("retired", { cpu: 6, config: { priority: 10 } });
    world.clouds.ovhcloud.project.flavors.pop();
    world.addPod("report", { cpu: 3 });

    await world.runFor(2 * MINUTE_MS);

    expect(world.targets()).toEqual({ web: 1, retired: 0 });
  });

  test("the pool's template decides which pods grow it", async () => {
    const world = new OvhWorld();
    const ci = world.addPool("ci", { labels: { role: "ci" }, taints: [{ key: "ci", effect: "NoSchedule" }] });
    const nodeSelector = { role: "ci" };
    world.addPod("intolerant", { nodeSelector });
    await world.runFor(2 * MINUTE_MS);
    expect(ci.target).toBe(0);

    world.addPod("runner", { nodeSelector, tolerations: [{ key: "ci", operator: "Exists" }] });
    await world.runFor(2 * MINUTE_MS);

    expect([ci.target, world.pod("runner")?.phase]).toEqual([1, "Running"]);
  });
});

describe("ownership", () => {
  test("a pool of ours grows to the least of the config's max, maxNodes and the anti-affinity cap", async () => {
    const world = new OvhWorld();
    world.addPool("by-config", { config: { max: 2 } });
    world.addPool("by-cloud").options.maxNodes = 3;
    world.addPool("spread").options.antiAffinity = true;
    world.addWorkload("web", { replicas: 20, cpu: 3 });

    await world.runFor(5 * MINUTE_MS);

    expect(world.targets()).toEqual({ "by-config": 2, "by-cloud": 3, spread: 5 });
  });

  test.each([
    { autoscale: false, ours: false, reason: "not-ours" },
    { autoscale: true, ours: false, reason: "other-autoscaler" },
    { autoscale: true, ours: true, reason: "other-autoscaler" },
  ])("with autoscale $autoscale and in the config $ours, a pool is $reason, idle or overloaded", async (row) => {
    const world = new OvhWorld();
    const pool = world.addPool("theirs", { size: 2, ours: row.ours });
    pool.options.autoscale = row.autoscale;

    await world.runFor(25 * MINUTE_MS);
    world.addWorkload("web", { replicas: 5, cpu: 3 });
    await world.runFor(3 * MINUTE_MS);

    expect(world.writes()).toEqual([]);
    expect(world.poolStatus("theirs")).toMatchObject({
      target: 2,
      barred: { reason: row.reason },
      ...(!row.ours && { min: 2, max: 2 }),
    });
    expect(JSON.stringify(world.status?.report.problems).includes("autoscale=false")).toBe(row.ours);
  });

  test("the free room of a fixed pool prevents a scale-up", async () => {
    const world = new OvhWorld();
    world.addPool("fixed", { size: 2, ours: false });
    world.addPool("web");
    world.addWorkload("web", { replicas: 3, cpu: 3 });

    await world.settle();

    expect(world.targets()).toEqual({ fixed: 2, web: 1 });
  });

  test("nodes that OVHcloud's autoscaler has ordered count as room", async () => {
    const world = new OvhWorld();
    const theirs = world.addPool("theirs", { ours: false, bootMs: 4 * MINUTE_MS });
    theirs.options.autoscale = true;
    theirs.resize(2, "cloud");
    world.addPool("web");
    world.addWorkload("web", { replicas: 2, cpu: 3 });

    await world.runUntil(() => world.running() === 2);

    expect(world.writes()).toEqual([]);
  });
});
