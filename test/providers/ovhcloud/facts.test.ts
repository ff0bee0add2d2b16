import { expect, test } from "vitest";
import { OvhWorld } from "./world.ts";

test.each([
  { ms: 2100, pass: "first", withinMs: 7000 },
  { ms: 3900, pass: "first", withinMs: 9000 },
  { ms: 12_000, pass: "next", withinMs: 90_000 },
])("a pool grows from zero by the $pass pass when flavors take $ms ms", async ({ ms, withinMs }) => {
  const world = new OvhWorld();
  const pool = world.addPool("web");
  world.faults.inject(/kube\/[^/]+\/flavors/, { kind: "slow", ms });
  world.addPod("report", { cpu: 3 });
  await world.runFor(withinMs);
  expect(pool.target).toBe(1);
});
