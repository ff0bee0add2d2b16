import { describe, expect, test } from "vitest";
import { MINUTE_MS } from "../../../lib/model/duration.ts";
import { isCloudWrite } from "../../../lib/simulation/faults.ts";
import type { OciCloudOptions } from "../../../lib/simulation/oci/cloud.ts";
import { World } from "../../../lib/simulation/world.ts";
import { KINDS } from "./subject.ts";

function aWorld(oci: OciCloudOptions = {}) {
  const world = new World({ switches: { oci } });
  world.addNode("system", { taints: [{ key: "system", effect: "NoSchedule" }] });
  return world;
}

/** Two pools, of which the preferred one is short, and pods that each need a node. */
function aShortage(kind: (typeof KINDS)[number], oci: OciCloudOptions, short: object, replicas = 1) {
  const world = aWorld(oci);
  const preferred = world.addPool("preferred", { kind, stock: 0, config: { priority: 10 }, ...short });
  const spare = world.addPool("spare", { kind, zone: 2 });
  world.addWorkload("web", { cpu: 3, replicas });
  return { world, preferred, spare };
}

function failoverMs({ world, preferred, spare }: ReturnType<typeof aShortage>) {
  const failure = world.cloudEvents.find(({ kind, pool }) => kind === "launch-failed" && pool === preferred)!;
  return world.resizes(spare)[0]!.atMs - failure.atMs;
}

describe.each(KINDS)("With pools of kind %s,", (kind) => {
  test.each([3000, 12 * MINUTE_MS])(
    "a failure %d ms into a resize spills in 2 s as a rule and 4 s at worst",
    async (afterMs) => {
      const waits = [];
      for (const offsetMs of [0, 4300, 20_700, 41_100, 57_500]) {
        const scene = aShortage(kind, {}, { failAfterMs: afterMs + offsetMs });
        await scene.world.runUntil(() => scene.spare.target > 0);
        waits.push(failoverMs(scene));
      }

      waits.sort((a, b) => a - b);
      expect(waits[0]).toBeGreaterThanOrEqual(0);
      expect(waits[2]).toBeLessThanOrEqual(2000);
      expect(waits[4]).toBeLessThanOrEqual(4000);
    },
  );

  test("a refused give-back holds up no spill, and is tried again", async () => {
    const scene = aShortage(kind, {}, {});
    const { world, preferred } = scene;
    const end = world.faults.fail((call, body) => isCloudWrite(call) && body.includes('"size":0'), 409);

    await world.runFor(3 * MINUTE_MS);
    expect(failoverMs(scene)).toBeLessThanOrEqual(4000);
    expect(world.targets()).toEqual({ preferred: 1, spare: 1 });

    end();
    await world.runUntil(() => preferred.target === 0, 15 * MINUTE_MS);
  });

  test("capacity that arrives after a refused give-back is used", async () => {
    const { world, preferred, spare } = aShortage(kind, { resizeWhileBusy: "refused" }, {});
    await world.runUntil(() => spare.target > 0);
    preferred.behaviour.stock = Infinity;
    await world.runUntil(() => world.nodes(preferred).length > 0);

    world.scale("web", 2);
    await world.runFor(2 * MINUTE_MS);

    expect(world.running()).toBe(2);
    expect(world.machinesEverCreated()).toBe(2);
  });

  test("after a quota error, a smaller step gets what still fits", async () => {
    const world = aWorld({ limits: "forbidden", fulfilment: "nothing" });
    const pool = world.addPool("only", { kind, quota: 3 });
    world.addWorkload("web", { cpu: 3, replicas: 6 });

    await world.runFor(4 * MINUTE_MS);

    expect(world.resizes(pool)[0]!.to).toBe(6);
    expect(world.running()).toBe(3);
  });

  test("a known limit sizes the step, so that no launch fails", async () => {
    const world = aWorld();
    world.addPool("only", { kind, quota: 3 });
    world.addWorkload("web", { cpu: 3, replicas: 6 });

    await world.runUntil(() => world.resizes().length > 0);

    expect(world.resizes()[0]!.to).toBe(3);
  });

  test.each(["wrong", "forbidden"] as const)("hints that are %s do not block the last pool", async (how) => {
    const world = aWorld({ capacityReport: how, limits: how });
    world.addPool("only", { kind });
    world.addPod("web", { cpu: 3 });

    await world.runFor(3 * MINUTE_MS);

    expect(world.running()).toBe(1);
  });

  test("a missing right to work requests is named, and the timeout spills", async () => {
    const { world } = aShortage(kind, { missingRight: "work-requests", okeFailure: "work-request" }, {});

    await world.runFor(3 * MINUTE_MS);
    expect(JSON.stringify(world.status?.report.problems)).toContain(
      kind === "oke-node-pool" ? "read cluster-work-requests" : "inspect work-requests",
    );

    await world.runUntil(() => world.running() === 1, 20 * MINUTE_MS);
  });

  test("an Arm pool's OCPUs count once, so four pods get four nodes in one step and a larger pod gets none", async () => {
    const world = aWorld();
    const ampere = { kind, shape: "VM.Standard.A1.Flex", cpu: 4 };
    world.addPool("arm", ampere);
    world.addWorkload("web", { cpu: 3, replicas: 4 });
    world.addPod("large", { cpu: 6 });

    await world.runFor(3 * MINUTE_MS);

    expect(world.resizes().map(({ to }) => to)).toEqual([4]);
    expect(world.running("web")).toBe(4);
  });

  test("an empty pool grows for a pod that asks for ephemeral storage", async () => {
    const world = aWorld();
    world.addPool("only", { kind });
    world.addPod("web", { containers: [{ name: "main", resources: { requests: { "ephemeral-storage": "5Gi" } } }] });

    await world.runFor(3 * MINUTE_MS);

    expect(world.running()).toBe(1);
  });

  test("of a half-filled order only the unfilled part goes back", async () => {
    const { world } = aShortage(kind, {}, { size: 5, stock: 6 }, 8);

    await world.runFor(4 * MINUTE_MS);

    expect(world.targets()).toEqual({ preferred: 6, spare: 2 });
    expect(world.cloudEvents.filter((event) => event.kind === "terminated")).toEqual([]);
  });
});

test.each(["node-error", "work-request"] as const)(
  "an OKE failure that shows only as a %s spills at once, and is given back without deleting a node",
  async (okeFailure) => {
    const scene = aShortage("oke-node-pool", { okeFailure }, { size: 2, stock: 2 }, 4);

    await scene.world.runFor(3 * MINUTE_MS);

    expect(failoverMs(scene)).toBeLessThanOrEqual(4000);
    expect(scene.world.targets()).toEqual({ preferred: 2, spare: 2 });
    expect(scene.world.calls(/^DELETE .*nodePools/)).toEqual([]);
  },
);

test.each(["with-id", "without-id"] as const)(
  "an OKE pool at its minimum relaunches a failed node %s",
  async (okeFailedNode) => {
    const world = new World({ switches: { oci: { okeFailedNode, retries: "none", okeShrinkTakes: "oldest" } } });
    const pool = world.addPool("web", { kind: "oke-node-pool", size: 1, min: 2, stock: 1 });
    await world.runFor(120_000);
    pool.behaviour.stock = 2;
    await world.runUntil(() => world.nodes().length === 2, 900_000);
    expect(world.resizes().map(({ to }) => to)).toEqual([2]);
  },
);
