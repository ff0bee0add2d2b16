import { describe, expect, test } from "vitest";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { isLive } from "../../lib/model/pool.ts";
import type { Site } from "../../lib/simulation/cloud.ts";
import { Bench, type Subject, valueOf } from "./bench.ts";

export { Bench, type Subject, TestSite, valueOf } from "./bench.ts";

const CONFLICT = { ok: false, failure: { kind: "conflict" } };

/** Every promise of the provider port, judged by what happens in the simulated cloud. */
export function describeProviderContract(title: string, setUp: (site: Site) => Subject): void {
  describe(`${title} keeps the provider contract`, () => {
    describeReading(() => new Bench(setUp));
    describeGrowing(() => new Bench(setUp));
    describeGivingBack(() => new Bench(setUp));
    describeRemoving(() => new Bench(setUp));
  });
}

function describeReading(aBench: () => Bench) {
  test("pools are listed with their targets, and each instance matches exactly one registered Node", async () => {
    const bench = aBench();
    const pools = [bench.addPool({ name: "web", size: 3 }), bench.addPool({ name: "batch", size: 1 })];

    const listing = valueOf(await bench.call((provider, deadlineMs) => provider.listPools(deadlineMs)));

    expect(listing.unreadable).toEqual([]);
    for (const pool of pools) {
      const listed = listing.pools.find(({ id }) => id === pool.id)!;
      expect(listed).toMatchObject({ name: pool.spec.name, kind: pool.kind, origin: "user", target: pool.target });
      expect(listed.barred).toBeUndefined();
      expect(listed.instances.map(({ state }) => state)).toEqual(Array(pool.target).fill("running"));
      expect(listed.instances.flatMap((instance) => bench.nodesOf(listed, instance)).sort()).toEqual(
        bench.working(pool),
      );
      expect((await bench.read(pool)).definition).toBe(listed.definition);
    }
  });

  test("an empty pool describes its next node", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", cpu: 8, memoryGi: 32 });

    const { template } = await bench.read(pool);

    expect(template?.capacity.cpu).toBe(8000);
    expect(template?.allocatable.cpu).toBeGreaterThan(6000);
    expect(template?.allocatable.memory).toBeGreaterThan(20 * 2 ** 30);
    expect(template?.allocatable.memory).toBeLessThanOrEqual(32 * 2 ** 30);
    expect(template?.allocatable.pods).toBeGreaterThan(0);
  });

  test("a deleted pool reads as gone", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 1 });
    await bench.read(pool);

    pool.deleteByHand();
    await bench.settle();

    expect(valueOf(await bench.call((provider, deadlineMs) => provider.readPool(pool.id, deadlineMs)))).toBeUndefined();
  });

  test.each(["refuses", "hangs"] as const)(
    "when the network %s, calls fail in time and no pool is gone",
    async (how) => {
      const bench = aBench();
      const pool = bench.addPool({ name: "web", size: 2 });
      const seen = await bench.read(pool);
      bench.outage = how;

      const results = [
        await bench.call((provider, deadlineMs) => provider.readPool(pool.id, deadlineMs)),
        await bench.grow(pool, 2, 3),
        await bench.giveBack(pool, 2),
        await bench.remove(pool, 2, [seen.instances[0]!.id]),
      ];
      const listing = await bench.call((provider, deadlineMs) => provider.listPools(deadlineMs));
      const findings = await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));
      await bench.call((provider, deadlineMs) => provider.hints([seen], deadlineMs));

      expect(results.map(({ ok }) => ok)).toEqual([false, false, false, false]);
      expect(!listing.ok || listing.value.unreadable.length > 0).toBe(true);
      expect(findings.some(({ ok }) => !ok)).toBe(true);
    },
  );

  test("an expired token is renewed", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 });
    await bench.read(pool);

    bench.cloud.expireTokens();

    expect((await bench.read(pool)).target).toBe(2);
  });

  test("hints, failure checks and diagnosis change nothing, and a healthy pool has no failure", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 });
    const seen = await bench.read(pool);
    const before = bench.site.events.length;

    await bench.call((provider, deadlineMs) => provider.hints([seen], deadlineMs));
    const findings = await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));

    expect(await bench.failureOf(pool, {})).toBeUndefined();
    expect(findings.some(({ ok }) => ok)).toBe(true);
    expect(bench.site.events.slice(before)).toEqual([]);
  });
}

function describeGrowing(aBench: () => Bench) {
  test("growing gives nodes that match the instances, and leaves the definition as it was", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web" });
    const before = await bench.read(pool);

    valueOf(await bench.grow(pool, 0, 3));
    await bench.settle();

    const after = await bench.read(pool);
    expect(after).toMatchObject({ target: 3, definition: before.definition });
    expect(bench.working(pool)).toHaveLength(3);
    expect(after.instances.flatMap((instance) => bench.nodesOf(after, instance)).sort()).toEqual(bench.working(pool));
  });

  test("a grow that is repeated, at once or later, buys once", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 1 });
    const change = { from: 1, to: 3, token: "once" };

    await bench.call((provider, deadlineMs) =>
      Promise.all([provider.grow(pool.id, change, deadlineMs), bench.coldProvider().grow(pool.id, change, deadlineMs)]),
    );
    await bench.settle();

    expect((await bench.grow(pool, 1, 3, "once")).ok).toBe(true);
    await bench.settle();
    expect(pool.target).toBe(3);
    expect(pool.machines).toHaveLength(3);
  });

  test("a grow whose reply is lost has an unknown outcome, and sending it again buys nothing more", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 1 });

    bench.loseReplyToNextResize();
    expect(await bench.grow(pool, 1, 3, "lost")).toMatchObject({ ok: false, failure: { kind: "outcome-unknown" } });
    valueOf(await bench.patiently(() => bench.grow(pool, 1, 3, "lost")));
    await bench.settle();

    expect(pool.target).toBe(3);
    expect(pool.machines).toHaveLength(3);
  });

  test("no write lands on a pool that someone has resized since", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 });
    const { instances } = await bench.read(pool);
    pool.resizeByHand(5);
    await bench.settle();

    expect(await bench.grow(pool, 2, 3)).toMatchObject(CONFLICT);
    expect(await bench.remove(pool, 2, [instances[0]!.id])).toMatchObject(CONFLICT);
    await bench.giveBack(pool, 2);
    await bench.settle();

    expect(bench.working(pool)).toHaveLength(5);
  });

  test("no write passes the cloud's own bounds", async ({ skip }) => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2, min: 2, max: 4 });
    const { bounds, instances } = await bench.read(pool);
    if (!bounds) skip("this kind of pool has no bounds of its own");

    expect(await bench.grow(pool, 2, bounds!.max + 1)).toMatchObject(CONFLICT);
    await bench.remove(pool, 2, [instances[0]!.id]);
    await bench.settle();

    expect(pool.target).toBeLessThanOrEqual(bounds!.max);
    expect(pool.target).toBeGreaterThanOrEqual(bounds!.min);
  });

  test("a write whose deadline has passed is not sent", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 1 });
    await bench.read(pool);

    const result = await bench.call((provider) =>
      provider.grow(pool.id, { from: 1, to: 2, token: "late" }, bench.site.clock.now() - 1),
    );

    expect(result.ok).toBe(false);
    expect(pool.target).toBe(1);
  });
}

function describeGivingBack(aBench: () => Bench) {
  test.for([
    ["capacity", { stock: 3 }],
    ["quota", { quota: 3 }],
  ] as const)("a shortage of %s is reported as such", async ([kind, behaviour], { skip }) => {
    const bench = aBench();
    if (bench.subject.silentAbout?.includes(kind)) skip("this cloud says nothing, so only the timeout tells");
    const pool = bench.addPool({ name: "web", size: 2 }, behaviour);

    const failure = await bench.growUntilFailure(pool, 2, 5);

    expect(failure).toMatchObject({ kind, message: expect.stringMatching(/\S/) });
  });

  test.each([{ stock: 3 }, { quota: 3 }])("after a shortage (%o) only the unfilled part goes back", async (limit) => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 }, limit);
    await bench.grow(pool, 2, 6);
    await bench.settle();
    const working = bench.working(pool);

    await bench.giveBackAll(pool);

    expect(bench.working(pool)).toEqual(working);
    expect(bench.lostNodes()).toEqual([]);
    expect(pool.target).toBe((await bench.read(pool)).instances.filter(isLive).length);
  });

  test("giving back while machines boot costs none of them", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 }, { bootMs: 5 * MINUTE_MS });
    valueOf(await bench.grow(pool, 2, 4));
    await bench.site.clock.run(2 * MINUTE_MS);
    const live = (await bench.read(pool)).instances.filter(isLive).length;

    await bench.giveBack(pool, 4);
    await bench.settle();

    expect(bench.working(pool).length).toBeGreaterThanOrEqual(live);
    expect(bench.lostNodes()).toEqual([]);
  });

  test("giving back stops at the floor", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 1 }, { stock: 1 });
    await bench.grow(pool, 1, 5);
    await bench.settle();
    const from = pool.target;

    await bench.giveBackAll(pool, Math.min(3, from));

    expect(pool.target).toBeGreaterThanOrEqual(Math.min(3, from));
    expect(bench.lostNodes()).toEqual([]);
  });

  test("a give-back that is repeated after a lost reply takes nothing more", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 }, { stock: 2 });
    await bench.grow(pool, 2, 4);
    await bench.settle();
    const from = pool.target;

    bench.loseReplyToNextResize();
    for (let tries = 0; tries < 3; tries++) await bench.giveBack(pool, from);
    await bench.settle();

    expect(bench.working(pool)).toHaveLength(2);
    expect(bench.lostNodes()).toEqual([]);
  });

  test("an old failure is not blamed on the next resize", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 1 }, { stock: 1 });
    await bench.grow(pool, 1, 2);
    await bench.settle();
    await bench.giveBackAll(pool);
    pool.behaviour.stock = Infinity;

    const failure = await bench.growUntilFailure(pool, pool.target, pool.target + 1);

    expect(failure).toBeUndefined();
    expect(bench.working(pool).length).toBeGreaterThanOrEqual(2);
  });
}

function describeRemoving(aBench: () => Bench) {
  test.each([[[1]], [[0, 3]], [[0, 1, 2, 3]]])("the named instances %j leave, and no others", async (places) => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 4 });
    const seen = await bench.read(pool);
    const chosen = places.map((place) => seen.instances[place]!);

    await bench.removeAll(pool, chosen);

    expect(pool.target).toBe(4 - places.length);
    expect(bench.working(pool)).toHaveLength(4 - places.length);
    expect(chosen.flatMap((instance) => bench.nodesOf(seen, instance))).toEqual([]);
    expect(bench.lostNodes().filter(({ named }) => !named)).toEqual([]);
  });

  test("a removal that is repeated after a lost reply, with the old or the new size, takes one node", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 3 });
    const seen = await bench.read(pool);
    const victim = seen.instances[1]!;

    bench.loseReplyToNextResize();
    for (const waitMs of [0, 0, 2000, 10 * MINUTE_MS]) {
      await bench.site.clock.run(waitMs);
      await bench.remove(pool, 3, [victim.id], { token: "again" });
      await bench.remove(pool, pool.target, [victim.id], { token: "again" });
    }
    await bench.settle();

    expect(pool.target).toBe(2);
    expect(bench.working(pool)).toHaveLength(2);
    expect(bench.nodesOf(seen, victim)).toEqual([]);
  });

  test("overlapping removals from one observation take only nodes that they name", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 4 });
    const seen = await bench.read(pool);

    await bench.call((_, deadlineMs) =>
      Promise.all(
        seen.instances
          .slice(2)
          .map(({ id }) =>
            bench.coldProvider().remove(pool.id, { from: 4, instanceIds: [id], replace: false, token: id }, deadlineMs),
          ),
      ),
    );
    await bench.settle();

    expect(seen.instances.slice(0, 2).flatMap((instance) => bench.nodesOf(seen, instance))).toHaveLength(2);
    expect(bench.working(pool)).toHaveLength(pool.target);
  });

  test("a removal beside unfilled capacity takes the named node or nothing", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 3 }, { stock: 3 });
    const seen = await bench.read(pool);
    await bench.grow(pool, 3, 5);
    await bench.settle();

    await bench.remove(pool, pool.target, [seen.instances[2]!.id]);
    await bench.settle();

    expect(seen.instances.slice(0, 2).flatMap((instance) => bench.nodesOf(seen, instance))).toHaveLength(2);
  });

  test("replacing keeps the target and gives a new node", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 });
    const seen = await bench.read(pool);

    await bench.removeAll(pool, [seen.instances[0]!], { replace: true });

    expect(pool.target).toBe(2);
    expect(bench.working(pool)).toHaveLength(2);
    expect(seen.instances.map((instance) => bench.nodesOf(seen, instance).length)).toEqual([0, 1]);
  });

  test("an instance that never registers can be removed by name", async () => {
    const bench = aBench();
    const pool = bench.addPool({ name: "web", size: 2 });
    pool.behaviour.registers = false;
    valueOf(await bench.grow(pool, 2, 3));
    await bench.settle();
    const seen = await bench.read(pool);

    await bench.removeAll(
      pool,
      seen.instances.filter((instance) => bench.nodesOf(seen, instance).length === 0),
    );

    expect(pool.target).toBe(2);
    expect(bench.working(pool)).toHaveLength(2);
  });

  test("an instance of another pool is never removed", async () => {
    const bench = aBench();
    const [web, batch] = [bench.addPool({ name: "web", size: 2 }), bench.addPool({ name: "batch", size: 2 })];

    await bench.remove(web, 2, [(await bench.read(batch)).instances[0]!.id]);
    await bench.settle();

    expect([web.target, batch.target]).toEqual([2, 2]);
    expect(bench.lostNodes()).toEqual([]);
  });
}
