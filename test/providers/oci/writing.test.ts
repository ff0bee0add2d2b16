import { describe, expect, test } from "vitest";
import { MINUTE_MS } from "../../../lib/model/duration.ts";
import { classify } from "../../../lib/providers/oci/failures.ts";
import { valueOf } from "../bench.ts";
import { KINDS, OciBench, refusal } from "./subject.ts";

test.each([
  ["InternalError", "Out of host capacity.", "capacity"],
  ["OutOfCapacity", "", "capacity"],
  ["ServiceLimit", "", "quota"],
  ["", "The following compartment quotas were exceeded: x", "quota"],
  ["TooManyRequests", "User-rate limit exceeded.", "rejected"],
  ["InternalError", "3 node(s) launch failure", "rejected"],
])("the error %s %s is of kind %s", (code, message, kind) => {
  expect(classify({ code, message }).kind).toBe(kind);
});

test("a give-back is declined where OKE might take a working node, and goes through for an empty pool", async () => {
  const bench = new OciBench({ kind: "oke-node-pool", okeShrinkTakes: "oldest", retries: "none" });
  const [used, empty] = [
    bench.addPool({ name: "used", size: 2 }, { stock: 2 }),
    bench.addPool({ name: "empty" }, { stock: 0 }),
  ];
  await bench.growUntilFailure(used, 2, 4);
  await bench.growUntilFailure(empty, 0, 2);

  expect(await bench.giveBack(used, 4)).toMatchObject({
    failure: { message: expect.stringContaining("trustOkeShrink") },
  });
  await bench.giveBackAll(empty);

  expect([used.target, empty.target]).toEqual([4, 0]);
  expect(bench.lostNodes()).toEqual([]);
});

test("failed OKE nodes that have ids are given back by name", async () => {
  const bench = new OciBench({
    kind: "oke-node-pool",
    okeShrinkTakes: "oldest",
    okeFailedNode: "with-id",
    retries: "none",
  });
  const pool = bench.addPool({ name: "web", size: 2 }, { stock: 2 });
  await bench.growUntilFailure(pool, 2, 4);

  await bench.giveBackAll(pool);
  await bench.giveBackAll(pool);

  expect(pool.target).toBe(2);
  expect(bench.lostNodes()).toEqual([]);
});

describe.each(KINDS)("With pools of kind %s,", (kind) => {
  test("an instance that arrives just as the size is cut costs no node", async () => {
    const bench = new OciBench({ kind });
    const pool = bench.addPool({ name: "web", size: 5 }, { stock: 5 });
    await bench.growUntilFailure(pool, 5, 8);
    bench.subject.intercept = ({ method }) => {
      if (method !== "PUT" || pool.staying.length > 5) return;
      pool.unborn.pop();
      pool.startWith(6);
      pool.target = 8;
    };

    expect(valueOf(await bench.giveBack(pool, 8))).toEqual({ target: 6 });
    await bench.settle();

    expect(bench.lostNodes()).toEqual([]);
  });

  test.each(["receipt", "age", "nothing"])(
    "knowing a resize by %s, only its own failure is reported",
    async (known) => {
      const bench = new OciBench({ kind, okeFailure: "work-request", timestamps: "seconds" });
      const pool = bench.addPool({ name: "web" }, { stock: 0 });
      await bench.growUntilFailure(pool, 0, 2);
      valueOf(await bench.giveBack(pool, 2));
      const startMs = bench.site.clock.now();
      const grown = valueOf(await bench.grow(pool, 0, 1));
      const trace = () => ({ receipt: grown, age: { ageMs: bench.site.clock.now() - startMs } })[known] ?? {};

      expect(await bench.failureOf(pool, trace())).toBeUndefined();
      await bench.site.clock.run(11_000);
      const failure = await bench.failureOf(pool, trace());

      expect(failure?.kind).toBe("capacity");
      expect((await bench.read(pool)).scopes).toContain(failure?.scope);
    },
  );

  test.each([
    [429, "TooManyRequests", "throttled"],
    [404, "NotAuthorizedOrNotFound", "denied"],
    [400, "QuotaExceeded", "quota"],
    [412, "NoEtagMatch", "conflict"],
    [503, "ServiceUnavailable", "outcome-unknown"],
  ])("a write that gets %d %s is sent once and fails as %s", async (status, code, failure) => {
    const bench = new OciBench({ kind });
    bench.subject.intercept = ({ method }) => (method === "PUT" ? refusal(status, code) : undefined);

    expect(await bench.grow(bench.addPool({ name: "web" }), 0, 1)).toMatchObject({ failure: { kind: failure } });
    expect(bench.writes()).toHaveLength(1);
  });

  test("a pool that OCI's own autoscaler manages gets no write", async () => {
    const bench = new OciBench({ kind });
    const [theirs, ours] = [bench.addPool({ name: "theirs" }), bench.addPool({ name: "ours" })];
    theirs.autoscaled = true;

    expect((await bench.read(theirs)).barred?.reason).toBe("other-autoscaler");
    await bench.grow(theirs, 0, 1);
    await bench.grow(ours, 0, 1);

    expect([theirs.target, ours.target]).toEqual([0, 1]);
  });

  async function anOffer(shape: object = { shape: "VM.Standard.E5.Flex", ocpus: 4, memoryInGBs: 32 }) {
    const bench = new OciBench({ kind }, { newPools: { copyFrom: "web", shapes: [{ ...shape, max: 3 }] } });
    const source = bench.addPool({ name: "web", labels: { team: "a" } });
    const offered = (await bench.list()).pools.find(({ origin }) => origin === "offered")!;
    const deletePool = (id: string) => bench.call((provider, deadlineMs) => provider.deletePool!(id, deadlineMs));
    return { bench, source, offered, deletePool };
  }

  test("an offered pool is created once under its id, even when the reply is lost", async () => {
    const { bench, offered } = await anOffer();
    expect(offered).toMatchObject({
      target: 0,
      optedIn: true,
      bounds: { max: 3 },
      template: { capacity: { cpu: 8000 } },
    });
    expect((await bench.grow(offered, 0, 4)).ok).toBe(false);
    expect(bench.writes()).toEqual([]);

    bench.loseReplyToNextResize();
    expect((await bench.grow(offered, 0, 2)).ok).toBe(false);
    const again = { from: 0, to: 2, token: "another" };
    valueOf(await bench.call((_, deadlineMs) => bench.coldProvider().grow(offered.id, again, deadlineMs)));
    await bench.settle();

    expect(await bench.read(offered)).toMatchObject({ origin: "created", target: 2, template: offered.template });
    expect(bench.cloud.pools).toHaveLength(2);
    expect([...bench.site.nodes.values()].map(({ labels }) => labels.team)).toEqual(["a", "a"]);
  });

  test("only an empty pool of our own is deleted, and creating it again piles up no configurations", async () => {
    const { bench, source, offered, deletePool } = await anOffer();
    for (let round = 0; round < 2; round++) {
      valueOf(await bench.grow(offered, 0, 1));
      await bench.settle();
      expect((await deletePool(offered.id)).ok).toBe(false);
      await bench.removeAll(bench.cloud.pools[1]!, (await bench.read(offered)).instances);
      valueOf(await deletePool(offered.id));
      await bench.site.clock.run(MINUTE_MS);
    }

    expect((await deletePool(source.id)).ok).toBe(false);
    expect(bench.cloud.pools).toEqual([source]);
    expect((await bench.read(offered)).origin).toBe("offered");
    expect(bench.cloud.tenancy.configurations.size).toBeLessThanOrEqual(2);
  });

  test("a shape that the copied image does not suit is not created", async () => {
    const { bench, offered } = await anOffer({ shape: "VM.Standard.A1.Flex", ocpus: 4 });

    expect(await bench.grow(offered, 0, 1)).toMatchObject({ failure: { message: expect.stringContaining("imageId") } });
  });
});
