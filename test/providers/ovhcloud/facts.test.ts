import { expect, test } from "vitest";
import { preview } from "../../../lib/reconcile/preview.ts";
import { HOUR_MS, MINUTE_MS } from "../../../lib/model/duration.ts";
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

function aSlowCatalog(options = {}) {
  const world = new OvhWorld({}, { config: { listen: false }, ...options });
  world.addPool("web", { cpu: 2, memoryGi: 8, size: 1, min: 1 });
  world.faults.inject(/catalog/, { kind: "slow", ms: 1500 });
  const saved = () => world.cluster.list("ConfigMap").filter(({ metadata }) => metadata.name.includes("prices"));
  return { world, saved };
}

test("prices outlast cold starts, and the catalog is read again only when they are a day old", async () => {
  const { world, saved } = aSlowCatalog();
  await world.runFor(MINUTE_MS / 2);
  for (let minute = 0; minute < 3; minute++) {
    world.functions.coldStart();
    await world.runFor(MINUTE_MS);
    expect(world.poolStatus("web")?.pricePerHour).toBe(0.0512);
  }
  expect(world.calls(/catalog/)).toHaveLength(1);

  const [{ metadata, data }] = saved() as any;
  const list = JSON.parse(data.json);
  const json = JSON.stringify({ ...list, renewAtMs: list.renewAtMs - 24 * HOUR_MS });
  world.cluster.patch("ConfigMap", `spillway/${metadata.name}`, { data: { json } });
  world.functions.coldStart();
  await world.runFor(2 * MINUTE_MS);
  expect(world.calls(/catalog/)).toHaveLength(2);
});

test("a catalog that fails is not asked again by each cold start", async () => {
  const world = new OvhWorld({}, { config: { listen: false } });
  world.addPool("web");
  world.faults.fail(/catalog/, 500);
  for (let minute = 0; minute < 3; minute++) {
    await world.runFor(minute ? MINUTE_MS : MINUTE_MS / 2);
    world.functions.coldStart();
  }
  expect(world.calls(/catalog/)).toHaveLength(1);
});

test("a preview saves no prices", async () => {
  const { world, saved } = aSlowCatalog({ scheduled: false });
  await world.command(preview);
  await world.runFor(MINUTE_MS);
  expect([world.calls(/catalog/).length, saved()]).toEqual([1, []]);
});

test("a flavor list that came incomplete is read again within minutes", async () => {
  const world = new OvhWorld();
  const pool = world.addPool("web");
  world.faults.inject(/\/flavors/, { kind: "replace-reply", reply: { status: 200, body: "[]" } }, 2);
  world.addWorkload("web");
  await world.runUntil(() => world.running(), 8 * MINUTE_MS);
  expect(pool.target).toBe(1);
});
