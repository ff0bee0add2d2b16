import { expect, test } from "vitest";
import { startRuntime } from "../../functions/node/runtime.ts";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { simulatedPlatform } from "../../lib/simulation/network.ts";
import { Process } from "../../lib/simulation/process.ts";
import { World } from "../../lib/simulation/world.ts";
import { serveOnLoopback } from "./loopback.ts";

function aWorld(config = {}) {
  const world = new World({ scheduled: false, config });
  world.addPool("workers");
  const platform = simulatedPlatform(world.wire.fetchFor(new Process("run", world.clock, 0)), world.clock);
  return { world, start: (options = {}) => startRuntime({ configs: [world.config], platform, ...options }) };
}

test("it makes its namespaces, and its first pass does not wait for the minute", async () => {
  const { world, start } = aWorld();
  for (const name of ["spillway", "spillway-holds"]) world.cluster.remove("Namespace", name);
  world.addPod("web", { cpu: 3 });
  await world.runFor(5000);
  await start();
  expect(await world.runUntil(() => world.targets().workers === 1)).toBeLessThan(500);
});

test.each([59_950, 60_050, 65_000, 200_000])("a pod that comes %d ms in is answered within a second", async (ms) => {
  const { world, start } = aWorld();
  await start();
  await world.runFor(ms);
  world.addPod("web", { cpu: 3 });
  expect(await world.runUntil(() => world.targets().workers === 1)).toBeLessThan(1000);
});

test("with listen off nothing is watched, and the next minute finds the pod", async () => {
  const { world, start } = aWorld({ listen: false });
  await start();
  await world.runFor(10_000);
  world.addPod("web", { cpu: 3 });
  expect(await world.runUntil(() => world.targets().workers === 1)).toBeLessThan(51_000);
  expect(world.calls(/watch=true/)).toEqual([]);
});

test.each([
  ["polling", () => {}],
  ["calling a cluster that does not answer", (world) => world.faults.inject(/./, { kind: "hang" })],
])("stopped while %s, it ends within two seconds and sends nothing more", async (_, disturb) => {
  const { world, start } = aWorld();
  world.addPod("web", { cpu: 3 });
  const runtime = await start();
  await world.runFor(5000);
  disturb(world);
  await world.runFor(5000);
  let hasStopped = false;
  void runtime.stop().then(() => (hasStopped = true));
  await world.runUntil(() => hasStopped, 2000);
  const calls = world.calls().length;
  await world.runFor(5 * MINUTE_MS);
  expect(world.calls()).toHaveLength(calls);
});

test("a port that is taken is named", async () => {
  const other = await serveOnLoopback(() => ({ status: 200 }));
  const port = Number(new URL(other.origin).port);
  const { world, start } = aWorld();
  let failure;
  start({ http: { port } }).catch((error) => (failure = error));
  while (!failure) await world.runFor(100);
  other.close();
  expect(failure.message).toContain(`Cannot listen on 127.0.0.1 port ${port}`);
});
