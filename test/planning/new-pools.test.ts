import { describe, expect, test } from "vitest";
import { isCloudWrite } from "../../lib/simulation/faults.ts";
import type { Settings } from "../../lib/simulation/stage.ts";
import { World } from "../../lib/simulation/world.ts";
import { minutes } from "../scenario.ts";
import { addRequest, addTemplate, conditionsOf } from "./requests.ts";

const oci = {
  oci: {
    newPools: { copyFrom: "small", shapes: [{ shape: "VM.Standard.E4.Flex", ocpus: 4, memoryInGBs: 32, max: 5 }] },
  },
};
const ovhcloud = { ovhcloud: { newPools: { flavors: ["b3-32"], copyFrom: "small", max: 5 } } };

describe.each([
  ["ovhcloud", ovhcloud],
  ["oci-instance-pool", oci],
  ["oke-node-pool", oci],
] as const)("on %s", (kind, providers) => {
  /** One small node, and an offer of pools with 8 CPUs to a node. */
  function aWorld(config: Settings = {}) {
    const world = new World({ config: { providers, ...config } });
    world.addPool("small", { kind, cpu: 2, size: 1, min: 1, zone: 1 });
    return world;
  }
  const created = (world: World) =>
    world.cloudEvents.filter((event) => event.kind === "pool-created").map(({ pool }) => pool.target);
  const demands = {
    pods: (world: World) => world.addWorkload("big", { cpu: 6, replicas: 3 }),
    "an atomic request": (world: World) => {
      addTemplate(world, "big", { cpu: 6 });
      addRequest(world, "job", { big: 3 });
    },
  };

  describe.each(Object.entries(demands))("for %s", (_, ask) => {
    test.each<[string, Settings, Settings]>([
      ["nodes", { limits: { nodes: 1 } }, { limits: { nodes: 4 } }],
      ["cpu", { limits: { cpu: 9 } }, { limits: { cpu: 26 } }],
      ["new pools", { newPools: { maxPools: 0 } }, { newPools: { maxPools: 1 } }],
    ])(
      "a limit on %s that is exceeded means no create call, and with it raised there is one pool",
      async (_, tight, raised) => {
        const world = aWorld(tight);
        ask(world);
        await world.runFor(minutes(2));
        expect(world.calls(isCloudWrite)).toEqual([]);
        world.configure(raised);
        await world.runFor(minutes(5));
        expect(created(world)).toEqual([3]);
      },
    );
  });

  test("a limit that allows some trims an ordinary scale-up, and stops an atomic one altogether", async () => {
    const [ordinary, atomic] = [aWorld({ limits: { nodes: 3 } }), aWorld({ limits: { nodes: 3 } })];
    demands.pods(ordinary);
    demands["an atomic request"](atomic);
    for (const world of [ordinary, atomic]) await world.runFor(minutes(4));
    expect(created(ordinary)).toEqual([2]);
    expect([atomic.calls(isCloudWrite), conditionsOf(atomic, "job").Provisioned]).toEqual([
      [],
      "False CapacityIsNotFound",
    ]);
  });

  test("no pool is created while one that exists can deliver", async () => {
    const world = aWorld();
    world.addWorkload("web", { cpu: 1, replicas: 6 });
    await world.runUntil(() => world.running() === 6);
    expect(created(world)).toEqual([]);
  });

  test("a pool is created when the one that fits is out of capacity", async () => {
    const world = aWorld();
    world.addPool("dry", { kind, cpu: 16, stock: 0, zone: 2 });
    demands.pods(world);
    await world.runUntil(() => world.running() === 3, minutes(3));
    expect(created(world)).toEqual([3]);
  });

  test("a lost reply makes one pool, and only that pool is deleted once it has stayed empty", async () => {
    const world = aWorld({ scaleDown: { unneededTime: "1m", delayAfterAdd: "0s" }, newPools: { deleteAfter: "5m" } });
    world.addPool("idle", { kind, cpu: 2, zone: 1 });
    world.faults.loseNextReplyTo((call) => isCloudWrite(call) && /pools?$/i.test(call.url.pathname));
    demands.pods(world);
    await world.runUntil(() => world.running() === 3, minutes(6));
    expect(created(world)).toEqual([3]);
    world.scale("big", 0);
    await world.runFor(minutes(20));
    expect(Object.keys(world.targets())).toEqual(["small", "idle"]);
  });
});
