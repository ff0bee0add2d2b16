import { describe, expect, test } from "vitest";
import { parseQuantity } from "../../../lib/model/quantity.ts";
import { KINDS, OciBench, refusal } from "./subject.ts";

describe.each(KINDS)("With pools of kind %s,", (kind) => {
  test.each([
    { shape: "VM.Standard.E4.Flex", cpu: 2, memoryGi: 4, nativePods: kind === "oke-node-pool" },
    { shape: "VM.Standard.A1.Flex", cpu: 4, memoryGi: 24, nativePods: kind === "oke-node-pool" },
    { shape: "VM.Standard.A2.Flex", cpu: 8, memoryGi: 16, preemptible: kind === "oke-node-pool" },
    { shape: "VM.Standard.A4.Flex", cpu: 8, memoryGi: 64, bootVolumeGb: 200 },
    { shape: "VM.GPU.A10.1", cpu: 30, memoryGi: 240, gpus: 1 },
    { shape: "BM.GPU.MI300X.8", cpu: 224, memoryGi: 2048, gpus: 8 },
  ])("the template of $shape promises a little less than its node has", async (spec) => {
    const bench = new OciBench({ kind });
    const { template } = await bench.read(bench.addPool({ name: "web", size: 1, ...spec }));
    const [node] = bench.site.nodes.values();

    expect(node).toMatchObject({ labels: template!.labels, taints: template!.taints });
    for (const [name, amount] of Object.entries(node!.allocatable)) {
      const share = template!.allocatable[name]! / parseQuantity(amount, name)!;
      expect(share).toBeLessThanOrEqual(1);
      expect(share).toBeGreaterThan(0.9);
    }
  });

  test("a list that is refused hides none of the other kind, and its own pools are unknown rather than gone", async () => {
    const bench = new OciBench({ kind });
    const hidden = bench.addPool({ name: "hidden", size: 2 });
    bench.addPool({ name: "shown", kind: KINDS.find((other) => other !== kind) });
    await bench.list();
    const path = kind === "oke-node-pool" ? "nodePools" : "instancePools";
    bench.subject.intercept = ({ url }) =>
      url.pathname.includes(path) ? refusal(404, "NotAuthorizedOrNotFound") : undefined;

    expect(await bench.list()).toMatchObject({
      pools: [{ name: "shown" }],
      unreadable: [{ name: "hidden" }],
      incomplete: { kind: "denied" },
    });
    expect(await bench.call((_, deadlineMs) => bench.coldProvider().readPool(hidden.id, deadlineMs))).toMatchObject({
      ok: false,
    });
  });

  test("a pool that the config does not match is listed by name, and neither read nor written", async () => {
    const bench = new OciBench({ kind }, {}, { isConfigured: () => false });
    const pool = bench.addPool({ name: "web", size: 2 });

    expect((await bench.list()).pools).toMatchObject([{ name: "web", target: 2, barred: { reason: "not-ours" } }]);
    expect(bench.subject.requests).toHaveLength(2);
    expect((await bench.grow(pool, 2, 3)).ok).toBe(false);
  });

  test("hints tell each pool's stock and limits", async () => {
    const bench = new OciBench({ kind, capacityReport: "truthful" });
    const [full, open] = [
      bench.addPool({ name: "a" }, { stock: 0 }),
      bench.addPool({ name: "b", zone: 2 }, { quota: 3 }),
    ];
    const { pools } = await bench.list();

    const hints = await bench.call((provider) => provider.hints(pools, bench.site.clock.now() + 700));

    expect(hints.get(full.id)?.outOfStock).toBe(true);
    expect(hints.get(open.id)).toMatchObject({
      outOfStock: false,
      quotas: [
        { available: 6, perNode: 2 },
        { available: 48, perNode: 16 },
      ],
    });
  });
});

test("an OKE pool's template has its labels, taints and zones", async () => {
  const bench = new OciBench({ kind: "oke-node-pool" });
  const taints = [{ key: "example.com/team", value: "a", effect: "NoSchedule" }];

  const { template } = await bench.read(bench.addPool({ name: "web", labels: { team: "a" }, taints, zones: [1, 2] }));

  expect(template).toMatchObject({ labels: { team: "a" }, taints, zones: ["US-ASHBURN-AD-1", "US-ASHBURN-AD-2"] });
});

test("matching node pools in two clusters are refused until clusterId names one", async () => {
  const barred = async (config: object) => {
    const bench = new OciBench({ kind: "oke-node-pool" }, config);
    for (const clusterId of ["ocid1.cluster.a", "ocid1.cluster.b"]) bench.addPool({ name: "web", clusterId });
    return (await bench.list()).pools.map((pool) => pool.barred?.reason);
  };

  expect(await barred({})).toEqual(["misconfigured", "misconfigured"]);
  expect(await barred({ clusterId: "ocid1.cluster.a" })).toEqual([undefined]);
});

test("the diagnosis faults a missing right to work requests, but not to hints", async () => {
  const bench = new OciBench({ missingRight: "work-requests", capacityReport: "forbidden", limits: "forbidden" });
  bench.addPool({ name: "web" });

  const findings = await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));

  expect(findings.filter(({ ok }) => !ok)).toMatchObject([
    { detail: expect.stringContaining("inspect work-requests") },
  ]);
});
