import { expect, test } from "vitest";
import { isCloudWrite, isWrite } from "../../lib/simulation/faults.ts";
import { evictions, KINDS, minutes, tainted } from "../scenario.ts";
import { aDearNode, aMixedPair, raises, untilPhase } from "./consolidation-worlds.ts";

test.each(["before", "after"] as const)(
  "each node is bought once and the old ones go, when the function dies just %s any one of its writes",
  async (when) => {
    for (let step = 1; ; step++) {
      const { world, old } = aMixedPair();
      await world.runFor(minutes(1.5));
      let writes = 0;
      world.faults.killAtNext(
        (call, body) => isWrite(call) && !/spillway-(status|scan)|"Event"/.test(body) && ++writes === step,
        when,
      );
      await world.runUntil(() => world.nodes(old).length === 0, minutes(20));
      await world.settle();
      expect([step, raises(world).sort(), world.running()]).toEqual([step, ["compute 1", "memory 1"], 8]);
      if (writes < step) break;
    }
  },
  300_000,
);

test.each(KINDS)("repeated messages and a lost reply buy the new node once on %s", async (kind) => {
  const { world, dear } = aDearNode({ kind });
  world.functions.queue.copies = () => [0, 10, 3000];
  world.faults.loseNextReplyTo(isCloudWrite);
  await world.runUntil(() => dear.target === 0, minutes(15));
  await world.settle();
  expect([raises(world), world.running(), evictions(world).length]).toEqual([["cheap 1"], 2, 2]);
});

test.each(["buying", "ready", "draining"])("losing the state while it is %s strands nothing", async (phase) => {
  const { world, dear } = aDearNode();
  await untilPhase(world, phase);
  await world.runFor(2000);
  world.deleteState();
  await world.runUntil(() => dear.target === 0, minutes(20));
  await world.settle();
  expect([raises(world), world.running(), evictions(world).length]).toEqual([["cheap 1"], 2, 2]);
});

test("losing the state between two waves lifts every taint, and the cluster still ends up no dearer", async () => {
  const { world } = aMixedPair();
  await world.runUntil(() => evictions(world).length === 4);
  world.deleteState();
  await world.runUntil(() => tainted(world).length === 0, minutes(3));
  await world.runFor(minutes(30));
  await world.settle();
  const { old, compute, memory } = world.targets();
  expect([old + compute + memory, world.running()]).toEqual([2, 8]);
});

test("a consolidation that keeps failing is tried less and less often", async () => {
  const { world } = aDearNode({ scaleDown: { drainTimeout: "2m" } });
  world.faults.fail(/eviction/, 500);
  await world.runFor(minutes(120));
  const early = raises(world).length;
  await world.runFor(minutes(120));
  expect(early).toBeGreaterThan(2);
  expect(raises(world).length - early).toBeLessThanOrEqual(1);
});
