import { describe, expect, test } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../../lib/model/duration.ts";
import { runPass } from "../../../lib/reconcile/pass.ts";
import { World } from "../../../lib/simulation/world.ts";

const CONFIG = { scaleDown: { enabled: false }, scaleUp: { provisionTimeout: "3m" }, listen: false };

describe.each(["MachineSet", "MachineDeployment"] as const)("whole passes over a %s", (kind) => {
  const aWorld = (options = {}) =>
    new World({ scheduled: false, config: CONFIG, switches: { clusterApi: { kind, ...options } } });

  test("write nothing and expect no node while Machines outnumber replicas", async () => {
    const world = aWorld({ lagMs: HOUR_MS });
    world.addPool("web", { size: 3 }).resizeByHand(2);

    world.functions.start();
    await world.runFor(10 * MINUTE_MS);

    expect(world.writes()).toEqual([]);
    expect(world.status?.report.pools).toMatchObject([{ target: 2, unfilled: 0 }]);
  });

  test("grow another pool in the same pass when one is misconfigured, and report it", async () => {
    const world = aWorld();
    world.addPool("preferred", { config: { priority: 10 } });
    world.addPool("fallback");
    const annotations = { "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "ten" };
    world.cluster.patch(kind, "default/preferred", { metadata: { annotations } });
    world.addPod("report", { cpu: 3 });
    await world.runFor(5000);

    await world.command(runPass);

    expect(world.targets()).toEqual({ preferred: 0, fallback: 1 });
    expect(world.status?.report.problems).toMatchObject([
      { reason: "misconfigured", detail: expect.stringContaining('"ten"') },
    ]);
  });

  test.each([403, 409, 500])("grow another pool in the same pass when a give-back is answered %i", async (status) => {
    const world = aWorld();
    world.addPool("preferred", { stock: 0, config: { priority: 10 } });
    world.addPool("fallback");
    world.addPod("report", { cpu: 3 });
    await world.runFor(5000);
    await world.command(runPass);
    world.faults.fail(/^PATCH .*\/preferred\/scale/, status);
    await world.runFor(20_000);

    await world.command(runPass);

    expect(world.targets()).toEqual({ preferred: 1, fallback: 1 });
    expect(world.status?.report.pools.find(({ name }) => name === "preferred")?.backoff?.kind).toBe("capacity");
    world.functions.start();
    await world.settle();
    expect(world.targets()).toEqual({ preferred: 0, fallback: 1 });
  });

  test.each([
    ["no Machine", { createsMachines: false }, {}],
    ["a pending Machine", {}, { bootMs: 24 * HOUR_MS }],
    ["a pending Machine with a provider id", {}, { registers: false }],
    ["a failed Machine", {}, { stock: 3 }],
  ])("lower a replica that has %s once, however often they are triggered", async (_, controller, behaviour) => {
    const world = aWorld();
    const pool = Object.assign(world.addPool("web", { size: 3, min: 3, ...behaviour }), controller);
    pool.resizeByHand(4);
    world.functions.queue.copies = () => [0, 0, 30];

    world.functions.start();
    await world.runFor(10 * MINUTE_MS);
    await world.settle();

    expect(world.resizes()).toMatchObject([{ from: 4, to: 3 }]);
    expect(pool.machines.map(({ nodeName }) => nodeName)).toEqual(["web-0", "web-1", "web-2"]);
  });
});
