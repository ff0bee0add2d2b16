import { expect, test } from "vitest";
import { World } from "../../lib/simulation/world.ts";
import { minutes, verdicts } from "../scenario.ts";

const runner = { requests: { cpu: "3" }, labels: { app: "runner" } };

test("a hold on nodes raises its pool, keeps the nodes, and lets them go when it expires", async () => {
  const world = new World();
  const pool = world.addPool("work", { size: 1 });
  await world.hold("launch", { pool: "work", nodes: 3, duration: "40m" });
  await world.runFor(minutes(39));
  expect(Object.values(await verdicts(world))).toEqual(["held", "held", "held"]);
  await world.runUntil(() => pool.target === 0, minutes(15));
});

test("the pods that a hold was for use its room and buy nothing more", async () => {
  const world = new World();
  const pool = world.addPool("work");
  await world.hold("ci", { pods: 4, pod: runner, duration: "1h" });
  await world.runFor(10_000);
  world.addWorkload("runner", { cpu: 3, replicas: 2 });
  await world.runFor(minutes(25));
  world.scale("runner", 4);
  await world.runFor(minutes(5));
  expect([pool.target, world.resizes().length, world.running()]).toEqual([4, 1, 4]);
});

test("other pods that take a hold's room are made up for", async () => {
  const world = new World();
  const pool = world.addPool("work");
  await world.hold("ci", { pods: 2, pod: runner, duration: "1h" });
  await world.runFor(minutes(2));
  world.addWorkload("other", { cpu: 3 });
  await world.runFor(minutes(2));
  expect(pool.target).toBe(3);
});

test("a hold on pods spills like any demand", async () => {
  const world = new World();
  world.addPool("first", { stock: 1, config: { priority: 1 } });
  world.addPool("second");
  await world.hold("ci", { pods: 3, pod: runner, duration: "1h" });
  await world.runFor(minutes(30));
  expect(world.targets()).toEqual({ first: 1, second: 2 });
});

test("holds obey bounds and limits, and the status says what is unmet", async () => {
  const world = new World({ config: { limits: { nodes: 5 } } });
  world.addPool("small", { max: 2, cpu: 2 });
  world.addPool("work");
  await world.hold("floor", { pool: "small", nodes: 4, duration: "1h" });
  await world.hold("room", { pods: 5, pod: runner, duration: "1h" });
  await world.runFor(minutes(3));
  expect(world.targets()).toEqual({ small: 2, work: 3 });
  expect(world.status?.report.holds.map(({ key, unmet }) => [key, unmet])).toEqual([
    ["floor", 2],
    ["room", 2],
  ]);
});

test("a schedule has its nodes Ready when its window opens", async () => {
  const schedules = [{ name: "office", cron: "0 10 * * *", duration: "1h", lead: "5m", pool: "work", nodes: 2 }];
  const world = new World({ startMs: Date.parse("2027-01-04T09:00:00Z"), config: { schedules } });
  const pool = world.addPool("work");
  await world.runFor(minutes(54));
  expect(pool.target).toBe(0);
  await world.runFor(minutes(6));
  expect(world.nodes()).toHaveLength(2);
  await world.runFor(minutes(75));
  expect(pool.target).toBe(0);
});

test("headroom in pods stays ahead of the load, both ways", async () => {
  const world = new World({ config: { headroom: [{ pods: 2, pod: { requests: { cpu: "3" } } }] } });
  const pool = world.addPool("work");
  world.addWorkload("web", { cpu: 3, replicas: 3 });
  await world.runFor(minutes(30));
  expect(pool.target).toBe(5);
  world.scale("web", 1);
  await world.runFor(minutes(30));
  expect([pool.target, world.machinesEverCreated()]).toEqual([3, 5]);
});

test("headroom as a percentage follows the pool's load", async () => {
  const world = new World({ config: { headroom: [{ pool: "work", percent: 50 }] } });
  const pool = world.addPool("work");
  world.addWorkload("web", { cpu: 2, replicas: 8 });
  await world.runFor(minutes(30));
  expect(pool.target).toBe(6);
  world.scale("web", 4);
  await world.runFor(minutes(40));
  expect(pool.target).toBe(3);
});
