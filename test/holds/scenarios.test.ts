import { expect, test } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../lib/model/duration.ts";
import { World } from "../../lib/simulation/world.ts";
import { githubDelivery, SECRET } from "../http/rig.ts";

const pod = { requests: { cpu: 3 }, labels: { app: "runner" } };

test("a schedule has its nodes ready when its window opens, and they go after it", async () => {
  // The simulation starts at 09:00 UTC.
  const schedules = [
    { name: "day", cron: "30 10 * * *", timeZone: "Europe/Paris", duration: "1h", pool: "web", nodes: 3 },
  ];
  const world = new World({ config: { schedules } });
  world.addPool("web");

  await world.runFor(24 * MINUTE_MS);
  expect(world.nodes()).toHaveLength(0);
  await world.runFor(6 * MINUTE_MS);
  expect(world.nodes()).toHaveLength(3);
  await world.runFor(59 * MINUTE_MS);
  expect(world.resizes()).toMatchObject([{ from: 0, to: 3 }]);
  await world.runUntil(() => world.nodes().length === 0, HOUR_MS);
});

test("headroom is bought again when pods take it", async () => {
  const world = new World({ config: { headroom: [{ pods: 2, pod }] } });
  world.addPool("web");
  await world.runFor(5 * MINUTE_MS);
  expect(world.targets()).toEqual({ web: 2 });

  world.addWorkload("runner", { cpu: 3 });
  await world.runFor(5 * MINUTE_MS);
  expect(world.targets()).toEqual({ web: 3 });
});

test("room for pods spills to the next pool like any demand", async () => {
  const world = new World();
  world.addPool("cheap", { stock: 1, config: { priority: 1 } });
  world.addPool("spare");
  await world.hold("batch", { pods: 3, pod });
  await world.runFor(10 * MINUTE_MS);
  expect(world.targets()).toEqual({ cheap: 1, spare: 2 });
});

test("GitHub jobs and their runner pods buy one node each between them", async () => {
  const ci = { type: "github" as const, secret: SECRET, runnerLabels: ["self-hosted"], hold: { pods: 1, pod } };
  const world = new World({ config: { http: { webhooks: { ci } } } });
  world.addPool("runners");
  const created_at = new Date(world.clock.now()).toISOString();
  const deliver = (action, id) =>
    world.request("/webhooks/ci", { method: "POST", ...githubDelivery(action, { id, created_at }) });

  for (const id of [1, 2, 3, 1]) await deliver("queued", id);
  await world.runFor(10_000);
  expect(world.targets()).toEqual({ runners: 3 });

  world.addWorkload("runner", { replicas: 3, cpu: 3 });
  await world.runUntil(() => world.running("runner") === 3);
  for (const id of [1, 2, 3]) await deliver("in_progress", id);
  await world.runFor(5 * MINUTE_MS);
  expect(world.targets()).toEqual({ runners: 3 });

  await deliver("queued", 4);
  await world.runFor(5 * MINUTE_MS);
  expect(world.machinesEverCreated()).toBe(4);
});
