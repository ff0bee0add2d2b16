import { expect, test } from "vitest";
import { json } from "../../../lib/simulation/ovhcloud/wire.ts";
import { valueOf } from "../bench.ts";
import { aBench, B3_8 } from "./subject.ts";

test.each(["UPSCALING", "DOWNSCALING", "REDEPLOYING"])("a pool that is %s grows and shrinks", async (status) => {
  const { bench, cloud, tap } = aBench();
  const pool = cloud.addPool({ name: "web", size: 2, ...B3_8 });
  pool.forcedStatus = status;
  const { id } = pool.machines[0]!;

  valueOf(await bench.grow(pool, 2, 4));
  valueOf(await bench.remove(pool, 4, [id]));

  expect(pool.target).toBe(3);
  expect(tap.writes.map(({ body }) => JSON.parse(body))).toEqual([
    { desiredNodes: 4 },
    { desiredNodes: 3, nodesToRemove: [id] },
  ]);
});

test.each([
  [412, "[InsufficientVCPUsQuota] Not enough", "quota"],
  [412, "[InsufficientRAMQuota] Not enough", "quota"],
  [412, "[InsufficientInstancesQuota] Not enough", "quota"],
  [412, "[InsufficientPortsQuota] Not enough", "quota"],
  [412, "[SomethingElse] Not now", "rejected"],
  [400, "[desiredNodes] is not valid", "rejected"],
  [401, "You must login first", "throttled"],
  [403, "Not granted", "denied"],
  [409, "Busy", "conflict"],
  [429, "Too many requests", "throttled"],
  [460, "Expired", "denied"],
  [500, "Internal Server Error", "outcome-unknown"],
  [504, "Gateway timeout", "outcome-unknown"],
])("a write answered with %i %j is %s, and is not sent again", async (status, message, kind) => {
  const { bench, tap } = aBench({ auth: "openstack-password" }, { endpoint: "ovh-eu" });
  const pool = bench.addPool({ name: "web" });
  tap.answer = ({ method }) => (method === "PUT" ? json({ message }, status) : undefined);

  expect(await bench.grow(pool, 0, 1)).toMatchObject({ ok: false, failure: { kind } });
  expect(tap.writes).toHaveLength(1);
});

test("a write whose read fails is known not to have happened", async () => {
  const { bench } = aBench();
  const pool = bench.addPool({ name: "web" });
  bench.outage = "refuses";

  expect(await bench.grow(pool, 0, 1)).toMatchObject({ failure: { kind: "throttled" } });
});

test("a pool in error that refuses to grow has failed, so that demand spills", async () => {
  const { bench, cloud } = aBench();
  const pool = cloud.addPool({ name: "web", ...B3_8 });
  pool.forcedStatus = "USER_QUOTA_ERROR";

  expect(await bench.grow(pool, 0, 1)).toMatchObject({ failure: { kind: "quota" } });
});

test.each([
  ["other-autoscaler", { autoscale: true }, undefined],
  ["misconfigured", { monthlyBilled: true }, undefined],
  ["not-resizable", {}, "SUSPENDED"],
])("a pool that has just become %s gets no write", async (reason, options, status) => {
  const { bench, cloud, tap } = aBench({ putOnUnwellPool: "accepted" });
  const pool = cloud.addPool({ name: "web", size: 2, ...B3_8 }, { stock: 2 });
  pool.resizeByHand(3);
  await bench.settle();
  expect((await bench.read(pool)).barred).toBeUndefined();
  Object.assign(pool.options, options);
  pool.forcedStatus = status;

  await bench.grow(pool, 3, 4);
  await bench.giveBack(pool, 3);
  await bench.remove(pool, 3, [pool.machines[0]!.id]);

  expect(tap.writes).toEqual([]);
  expect((await bench.read(pool)).barred).toMatchObject({ reason });
});

test("a monthly billed pool grows once the config allows it", async () => {
  const { bench, cloud } = aBench({}, { allowMonthlyBilled: ["db-*"] });
  const pool = cloud.addPool({ name: "db-main", ...B3_8 });
  pool.options.monthlyBilled = true;

  expect((await bench.grow(pool, 0, 1)).ok).toBe(true);
});

test("no node leaves a pool that OVHcloud is upgrading", async () => {
  const { bench, cloud } = aBench();
  const pool = cloud.addPool({ name: "web", size: 2, ...B3_8 });
  pool.forcedStatus = "UPDATING";

  expect(await bench.remove(pool, 2, [pool.machines[0]!.id])).toMatchObject({ failure: { kind: "conflict" } });
  expect((await bench.read(pool)).shrinkBarred).toMatchObject({ reason: "rollout" });
});

test("two nodes without a machine are told apart, and each can be removed", async () => {
  const { bench } = aBench({ outOfStock: "stuck" });
  const pool = bench.addPool({ name: "web", size: 1 }, { stock: 1 });
  valueOf(await bench.grow(pool, 1, 3));
  const [, first, second] = (await bench.read(pool)).instances;
  expect([first!.providerIds, second!.providerIds]).toEqual([[], []]);

  await bench.removeAll(pool, [second!]);
  expect(pool.machines.map(({ id }) => id).slice(1)).toEqual([first!.id]);
  await bench.removeAll(pool, [first!]);

  expect(pool.target).toBe(1);
  expect(bench.lostNodes()).toEqual([]);
});

test("nothing is given back while the list of nodes lags behind the pool", async () => {
  const { bench, tap } = aBench();
  const pool = bench.addPool({ name: "web", size: 3 });
  tap.answer = ({ url }) => (url.pathname.endsWith("/nodes") ? json([]) : undefined);

  expect(await bench.giveBack(pool, 3)).toMatchObject({ failure: { kind: "conflict" } });
  expect(pool.target).toBe(3);
});

test("a give-back stops at minNodes and names exactly its surplus", async () => {
  const { bench, tap } = aBench();
  const pool = bench.addPool({ name: "web", size: 1, min: 2 }, { stock: 1 });
  await bench.growUntilFailure(pool, 1, 5);

  expect(valueOf(await bench.giveBack(pool, 5))).toEqual({ target: 2 });
  expect(JSON.parse(tap.writes.at(-1)!.body).nodesToRemove).toHaveLength(3);
  expect(bench.lostNodes()).toEqual([]);
});

test.each([{}, { unknownNodeId: "ignored" }, { readAfterWrite: "stale", unknownNodeId: "ignored" }] as const)(
  "with %j, overlapping and repeated removals of four nodes from ten leave the other six",
  async (options) => {
    const { bench, cloud } = aBench(options);
    const pool = cloud.addPool({ name: "web", size: 10, ...B3_8 });
    const kept = pool.machines.slice(0, 6).map(({ nodeName }) => nodeName);
    const ids = pool.machines.slice(6).map(({ id }) => id);

    for (const batch of [ids.slice(0, 2), ids.slice(1, 3), ids, ids]) {
      const from = (await bench.read(pool)).target;
      await bench.remove(pool, from, batch);
      await bench.remove(pool, from, batch);
      await bench.site.clock.run(4000);
    }
    await bench.settle();

    expect(pool.target).toBe(6);
    expect(bench.working(pool)).toEqual(kept.sort());
  },
);

test.each(["lowers", "replaced"] as const)(
  "a replacement that the update ignores is made by deleting the node, where that %s",
  async (deleteNode) => {
    const { bench } = aBench({ removeWithoutShrink: "ignored", deleteNode });
    const pool = bench.addPool({ name: "web", size: 3 });
    const [, victim] = (await bench.read(pool)).instances;

    await bench.removeAll(pool, [victim!], { replace: true });

    expect(bench.working(pool)).toHaveLength(3);
    expect(bench.lostNodes()).toEqual([{ node: victim!.nodeName, named: true }]);
  },
);

test.each(["replaced", "ignored"] as const)(
  "at the floor, a give-back makes a failed launch anew where names without a shrink are %s",
  async (removeWithoutShrink) => {
    const { bench } = aBench({ removeWithoutShrink });
    const pool = bench.addPool({ name: "web", size: 1 }, { stock: 1 });
    await bench.growUntilFailure(pool, 1, 2);
    pool.behaviour.stock = Infinity;

    await bench.giveBackAll(pool, 2);

    expect(bench.working(pool)).toHaveLength(2);
    expect(bench.lostNodes()).toEqual([]);
  },
);
