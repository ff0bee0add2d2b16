import { describe, expect, test } from "vitest";
import { HOUR_MS, MINUTE_MS } from "../../../lib/model/duration.ts";
import { MIB, parseQuantity } from "../../../lib/model/quantity.ts";
import { simulatedFetch, simulatedPlatform } from "../../../lib/simulation/network.ts";
import { json } from "../../../lib/simulation/ovhcloud/wire.ts";
import { valueOf } from "../bench.ts";
import { aBench, B3_8 } from "./subject.ts";

describe("templates", () => {
  test("an empty b3-8 pool offers what is left after OVHcloud's reservation", async () => {
    const { bench } = aBench();

    const { template } = await bench.read(bench.addPool({ name: "web", ...B3_8 }));

    expect(template?.allocatable).toEqual({ cpu: 1840, memory: 5910 * MIB, pods: 110, "ephemeral-storage": 70e9 });
  });

  test.each([B3_8, { cpu: 16, memoryGi: 84, gpus: 3 }, { cpu: 3, memoryGi: 5 }])(
    "the template of %j has its node's labels and taints, and promises no more than the node gives",
    async (size) => {
      const { bench } = aBench({ region: "EU-WEST-PAR" });
      const taints = [{ key: "ci", effect: "NoSchedule" }];
      const pool = bench.addPool({ name: "ci", size: 1, zone: 2, labels: { role: "ci" }, taints, ...size });

      const template = (await bench.read(pool)).template!;

      const [node] = bench.site.nodes.values();
      expect({ ...template.labels, "kubernetes.io/hostname": node!.name }).toEqual(node!.labels);
      expect(template.labels["topology.kubernetes.io/zone"]).toBe("eu-west-par-b");
      expect(template.taints).toEqual(taints);
      for (const [name, amount] of Object.entries(node!.allocatable)) {
        expect(template.allocatable[name]).toBeLessThanOrEqual(parseQuantity(amount, name)!);
      }
    },
  );

  test("a pool whose nodes start cordoned says so, and its definition changes", async () => {
    const { bench, cloud } = aBench();
    const pool = cloud.addPool({ name: "web", ...B3_8 });
    const before = await bench.read(pool);

    pool.options.template.spec.unschedulable = true;

    const after = await bench.read(pool);
    expect(after.template?.taints).toEqual([{ key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" }]);
    expect(after.definition).not.toBe(before.definition);
  });

  test("GPUs come from the flavor's count, also in a family that is new since the last listing", async () => {
    const { bench, list } = aBench();
    await list();
    bench.addPool({ name: "new", cpu: 12, memoryGi: 48, gpus: 2 });

    const [pool] = (await list()).pools;

    expect(pool!.template?.allocatable["nvidia.com/gpu"]).toBe(2);
    expect(pool!.tuning?.provisionTimeoutMs).toBeGreaterThan(HOUR_MS);
  });

  test("with the flavor call down, the GPU families are still known by name", async () => {
    const { bench, cloud, list } = aBench();
    const { flavors } = cloud.project;
    for (const flavor of flavors) bench.addPool(flavor);
    cloud.denied.add("kube/flavors/get");

    const { pools } = await list();

    const slow = pools.filter(({ tuning }) => tuning?.provisionTimeoutMs).map(({ name }) => name);
    expect(slow).toEqual(["t1-45", "l4-90", "l40s-90", "a100-180", "h100-760", "rtx5000-84"]);
    expect(pools.map(({ name }) => name)).toContain("r3-16");
    expect(pools[0]!.templateAdvice).toContain("publicCloudProject:apiovh:kube/flavors/get");
  });

  test("flavors that were read once outlast an outage", async () => {
    const { bench, cloud, clock, list } = aBench();
    bench.addPool({ name: "web" });
    const before = (await list()).pools[0]!.template;
    cloud.denied.add("kube/flavors/get").add("flavor/get").add("kube/get");
    await clock.run(2 * HOUR_MS);

    expect((await list()).pools[0]!.template).toEqual(before);
    expect(before).toBeDefined();
  });
});

describe("instances", () => {
  test.each([
    ["ERROR", "running"],
    ["USER_QUOTA_ERROR", "running"],
    ["USER_NODE_NOT_FOUND_ERROR", "running"],
    ["UPDATING", "running"],
    ["A_STATUS_OF_TOMORROW", "running"],
    ["DELETING", "leaving"],
  ])("a node that has worked and is now %s is %s, never a failed launch", async (status, state) => {
    const { bench, cloud } = aBench();
    const pool = cloud.addPool({ name: "web", size: 1, ...B3_8 });
    pool.machines[0]!.status = status;

    expect((await bench.read(pool)).instances).toMatchObject([{ state }]);
  });

  test("a shortage is scoped to the pools of that flavor and zone, and quota to all", async () => {
    const { bench, list } = aBench({ region: "EU-WEST-PAR", quotaExceeded: "later" });
    const short = bench.addPool({ name: "short" }, { stock: 0 });
    const capped = bench.addPool({ name: "capped", ...B3_8 }, { quota: 0 });
    bench.addPool({ name: "twin" });
    bench.addPool({ name: "elsewhere", zone: 2 });
    const { pools } = await list();
    const sharing = (scope = "") => pools.filter(({ scopes }) => scopes.includes(scope)).map(({ name }) => name);

    expect(sharing((await bench.growUntilFailure(short, 0, 1))?.scope)).toEqual(["short", "twin"]);
    expect(sharing((await bench.growUntilFailure(capped, 0, 1))?.scope)).toHaveLength(4);
  });
});

describe("listings", () => {
  test("every page is read", async () => {
    const { bench, list } = aBench({ paging: "cursor" });
    for (let index = 0; index < 9; index++) bench.addPool({ name: `pool-${index}`, size: 5 });

    expect((await list()).pools.map(({ instances }) => instances.length)).toEqual(Array(9).fill(5));
  });

  test("a warm listing takes two calls", async () => {
    const { bench, tap, list } = aBench();
    for (const name of ["web", "batch", "ci"]) bench.addPool({ name, size: 2 });
    await list();
    tap.exchanges.length = 0;

    await list();

    expect(tap.exchanges).toHaveLength(2);
  });

  test("a malformed pool is unreadable, and the others are listed", async () => {
    const { bench, cloud, list } = aBench();
    bench.addPool({ name: "web" });
    Object.assign(cloud.addPool({ name: "odd", ...B3_8 }).options, { autoscale: "perhaps" });

    expect(await list()).toMatchObject({
      pools: [{ name: "web" }],
      unreadable: [{ name: "odd", failure: { message: expect.stringContaining("autoscale") } }],
    });
  });

  test("pools whose nodes cannot be read are unreadable, not empty", async () => {
    const { bench, cloud, list } = aBench();
    bench.addPool({ name: "web", size: 2 });
    cloud.denied.add("kube/node/get");

    expect(await list()).toMatchObject({ pools: [], unreadable: [{ name: "web", failure: { kind: "denied" } }] });
  });

  test("a wrong cluster id is an error, not a pool that is gone", async () => {
    const { bench } = aBench({}, { clusterId: "mistyped" });
    const pool = bench.addPool({ name: "web" });

    expect(await bench.call((provider, deadlineMs) => provider.readPool(pool.id, deadlineMs))).toMatchObject({
      failure: { message: expect.stringContaining("clusterId") },
    });
  });

  test("a read outlasts two bad answers", async () => {
    const { tap, tryList } = aBench();
    const replies = [{ status: 503, body: "<html>" }, json({ message: "Too many requests" }, 429)];
    tap.answer = ({ url }) => (url.pathname.endsWith("/nodepool") ? replies.pop() : undefined);

    expect((await tryList()).ok).toBe(true);
  });

  test("anti-affinity caps a pool at five nodes", async () => {
    const { bench, cloud } = aBench();
    const pool = cloud.addPool({ name: "web", ...B3_8, min: 1, size: 1 });
    pool.options.antiAffinity = true;

    expect((await bench.read(pool)).bounds).toEqual({ min: 1, max: 5 });
  });
});

describe("prices", () => {
  test.each([
    ["GRA11", 0.0512],
    ["EU-WEST-PAR", 0.064],
  ])("in %s they follow the flavor's plan, and the catalog is read once a day", async (region, price) => {
    const { bench, tap, clock, list } = aBench({ region });
    bench.addPool({ name: "web", ...B3_8 });

    for (let hour = 0; hour < 20; hour++) {
      expect((await list()).pools[0]!.pricePerHour).toBe(price);
      await clock.run(HOUR_MS);
    }

    expect(tap.to("/catalog/public/cloud")).toHaveLength(1);
  });

  test("a broken catalog costs only the prices, and is not asked for at each listing", async () => {
    const { bench, tap, clock, list } = aBench();
    bench.addPool({ name: "web" });
    tap.answer = ({ url }) => (url.pathname.includes("/catalog/") ? { status: 200, body: '{"addons":[' } : undefined);

    await list();
    await clock.run(MINUTE_MS);

    expect((await list()).pools).toMatchObject([{ name: "web", pricePerHour: undefined }]);
    expect(tap.to("/catalog/public/cloud")).toHaveLength(1);
  });

  test("a catalog that never answers delays no listing", async () => {
    const { bench, clock, createProvider, list } = aBench();
    bench.addPool({ name: "web" });
    const network = simulatedFetch(bench.subject.servers, clock);
    const fetch: typeof network = (url, init) =>
      url.includes("/catalog/") ? new Promise(() => {}) : network(url, init);
    const startedAtMs = clock.now();

    await list(createProvider({ platform: simulatedPlatform(fetch, clock), isConfigured: () => true } as any));

    expect(clock.now() - startedAtMs).toBeLessThan(100);
  });
});

describe("hints", () => {
  async function hintsWith(denied: string[]) {
    const { bench, cloud, list } = aBench({ stockHint: "truthful" });
    const web = bench.addPool({ name: "web", size: 2 });
    const short = bench.addPool({ name: "short", ...B3_8 }, { stock: 0 });
    Object.assign(cloud.project.quota, { cores: 20, ramMb: 100_000 });
    const { pools } = await list();
    for (const action of denied) cloud.denied.add(action);
    const hints = await bench.call((provider, deadlineMs) => provider.hints(pools, deadlineMs));
    return [hints.get(web.id), hints.get(short.id)];
  }

  test("they give stock, and each limited quota under a key that pools share", async () => {
    const quotas = (cores: number, ramMb: number) => [
      { key: "ovhcloud/quota/cores", available: 12, perNode: cores },
      { key: "ovhcloud/quota/ram-mb", available: 68_000, perNode: ramMb },
    ];

    expect(await hintsWith([])).toEqual([
      { outOfStock: false, quotas: quotas(4, 16_000) },
      { outOfStock: true, quotas: quotas(2, 8000) },
    ]);
  });

  test("without the right to read quotas, the flavor's own count is used", async () => {
    expect((await hintsWith(["region/quota/get"]))[0]?.quotas).toMatchObject([{ available: 3, perNode: 1 }]);
  });

  test("what cannot be read is left out", async () => {
    expect(await hintsWith(["region/quota/get", "flavor/get", "kube/flavors/get"])).toEqual([undefined, undefined]);
  });
});

describe("errors of the pool or the cluster", () => {
  async function anUnfilledOrder(statusBefore?: string) {
    const { bench, cloud } = aBench({ outOfStock: "no-record", putOnUnwellPool: "accepted" });
    const pool = cloud.addPool({ name: "web", ...B3_8 }, { stock: 0 });
    pool.forcedStatus = statusBefore;
    const { receipt } = valueOf(await bench.grow(pool, 0, 1));
    return { cloud, pool, failureAt: (ageMs: number) => bench.failureOf(pool, { ageMs, receipt }) };
  }

  test("a pool that turns to a quota error fails its order at once", async () => {
    const { pool, failureAt } = await anUnfilledOrder();
    expect(await failureAt(1000)).toBeUndefined();

    pool.forcedStatus = "USER_QUOTA_ERROR";

    expect(await failureAt(2000)).toMatchObject({ kind: "quota" });
  });

  test("an error from before the order counts only once machines are overdue", async () => {
    const { failureAt } = await anUnfilledOrder("ERROR");

    expect(await failureAt(2000)).toBeUndefined();
    expect(await failureAt(MINUTE_MS)).toMatchObject({ kind: "rejected" });
  });

  test("of the cluster's errors only quota counts", async () => {
    const { cloud, failureAt } = await anUnfilledOrder();

    cloud.clusterStatus = "USER_ERROR";
    expect(await failureAt(MINUTE_MS)).toBeUndefined();
    cloud.clusterStatus = "USER_QUOTA_ERROR";
    expect(await failureAt(MINUTE_MS)).toMatchObject({ kind: "quota" });
  });
});

test("diagnosis passes a sound setup, and names a missing right and a rival autoscaler", async () => {
  const { bench, cloud } = aBench();
  const pool = cloud.addPool({ name: "web", ...B3_8 });
  const faults = async () => (await bench.call((one, deadlineMs) => one.diagnose(deadlineMs))).filter(({ ok }) => !ok);
  expect(await faults()).toEqual([]);

  cloud.denied.add("region/quota/get");
  pool.options.autoscale = true;

  expect((await faults()).map(({ detail }) => detail)).toEqual([
    expect.stringContaining("publicCloudProject:apiovh:region/quota/get"),
    expect.stringContaining("Set autoscale=false"),
  ]);
});
