import { describe, expect, test } from "vitest";
import { isCloudWrite } from "../../lib/simulation/faults.ts";
import { World } from "../../lib/simulation/world.ts";
import { minutes } from "../scenario.ts";
import { addRequest, addTemplate, conditionsOf } from "./requests.ts";

/** Each cloud offers pools with 8 CPUs to a node, and has its own way to say how many of those the quota allows. */
const oci = {
  providers: {
    oci: {
      newPools: { copyFrom: "small", shapes: [{ shape: "VM.Standard.E4.Flex", ocpus: 4, memoryInGBs: 32, max: 5 }] },
    },
  },
  call: /core-count\/resourceAvailability/,
  roomFor: (nodes) => ({ available: 4 * nodes }),
};
const ovhcloud = {
  providers: { ovhcloud: { newPools: { flavors: ["b3-32"], copyFrom: "small", max: 5 } } },
  call: /\/quota$/,
  roomFor: (nodes) => ({
    instance: { maxCores: 2 + 8 * nodes, usedCores: 2, maxInstances: 9, usedInstances: 1, maxRam: -1, usedRAM: 0 },
  }),
};

describe.each([
  ["ovhcloud", ovhcloud],
  ["oci-instance-pool", oci],
  ["oke-node-pool", oci],
] as const)("on %s", (kind, { providers, call, roomFor }) => {
  async function askForThree(demand, quota) {
    const world = new World({ config: { providers } });
    world.addPool("small", { kind, cpu: 2, size: 1, min: 1, zone: 1 });
    world.faults.inject(call, { kind: "refuse", reply: { status: 200, body: JSON.stringify(roomFor(quota)) } });
    if (demand === "pods") world.addWorkload("big", { cpu: 6, replicas: 3 });
    else {
      addTemplate(world, "big", { cpu: 6 });
      addRequest(world, "job", { big: 3 });
    }
    await world.runFor(minutes(1));
    return world;
  }

  test("a quota that is known to be used up means no create call for pods", async () => {
    const world = await askForThree("pods", 0);
    expect(world.calls(isCloudWrite)).toEqual([]);
  });

  test("a quota that allows only part of an atomic request means no create call", async () => {
    const world = await askForThree("an atomic request", 2);
    expect([world.calls(isCloudWrite), conditionsOf(world, "job").Provisioned]).toEqual([
      [],
      "False CapacityIsNotFound",
    ]);
  });

  test.each(["pods", "an atomic request"])("a quota that is just enough for %s gives one pool", async (demand) => {
    const { cloudEvents } = await askForThree(demand, 3);
    expect(cloudEvents.filter((event) => event.kind === "pool-created").map(({ pool }) => pool.target)).toEqual([3]);
  });
});
