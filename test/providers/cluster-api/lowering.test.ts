import { describe, expect, test } from "vitest";
import { HOUR_MS } from "../../../lib/model/duration.ts";
import type { ClusterApiOptions } from "../../../lib/simulation/cluster-api/cloud.ts";
import { valueOf } from "../bench.ts";
import { withPool } from "./subject.ts";

type Extra = "missing" | "pending" | "pending with an id" | "failed" | "failed with an id" | "deleting";

/** A pool with `running` nodes, and one more replica for each extra. */
async function aPool(options: ClusterApiOptions, running: number, extras: Extra[]) {
  const scene = withPool(running, options);
  const { bench, api, pool } = scene;
  const working = bench.working(pool);
  for (const extra of extras) {
    const key = `default/web-${pool.target}`;
    pool.createsMachines = extra !== "missing";
    pool.behaviour.stock = extra.startsWith("failed") ? 0 : Infinity;
    pool.behaviour.bootMs = extra === "pending" ? 24 * HOUR_MS : 1000;
    pool.behaviour.registers = !extra.startsWith("pending");
    pool.resizeByHand(pool.target + 1);
    await bench.settle();
    if (extra === "failed with an id") api.patch("Machine", key, { spec: { providerID: "simulated:///stopped" } });
    if (extra === "deleting") api.terminate("Machine", key);
  }
  const pending = (await bench.read(pool)).instances.filter(({ state }) => state === "starting").map(({ id }) => id);
  const before = bench.site.events.length;

  /** What the core does with an order that has timed out: give back what is unfilled, then name what is stuck. */
  async function lower(provider: typeof bench.provider, from: number, deadlineMs: number) {
    const given = await provider.giveBack(pool.id, { from, floor: 0 }, deadlineMs);
    if (!given.ok || pending.length === 0) return given;
    const change = { from: given.value.target, instanceIds: pending, replace: false, token: "stuck" };
    return provider.remove(pool.id, change, deadlineMs);
  }
  return { ...scene, working, lower, since: () => bench.site.events.slice(before) };
}

const CASES: [number, Extra[]][] = [
  [3, ["missing"]],
  [3, ["pending"]],
  [3, ["pending with an id"]],
  [3, ["failed"]],
  [3, ["failed with an id"]],
  [3, ["deleting"]],
  [3, ["pending", "failed"]],
  [2, ["pending", "failed", "deleting"]],
];

describe.each([
  { kind: "MachineSet" },
  { kind: "MachineDeployment" },
  { kind: "MachineDeployment", lagMs: 3000 },
] as const)("lowering the target of %o", (options) => {
  test("leaves three replicas with three running Machines as they are", async () => {
    const { bench, pool, since } = await aPool(options, 3, []);

    expect(valueOf(await bench.giveBack(pool, 3))).toEqual({ target: 3 });
    expect(since()).toEqual([]);
  });

  test.each(CASES)("with %i running and %j ends at the running ones", async (running, extras) => {
    const { bench, pool, working, lower } = await aPool(options, running, extras);

    const result = await bench.call((provider, deadlineMs) => lower(provider, pool.target, deadlineMs));
    await bench.settle();

    expect(valueOf(result).target).toBe(running);
    expect(pool.target).toBe(running);
    expect(pool.machines.map(({ nodeName }) => nodeName)).toEqual(working);
  });

  test.each(CASES)("with %i running and %j, twice at once and again later, lowers once", async (running, extras) => {
    const { bench, pool, working, lower } = await aPool(options, running, extras);
    const from = pool.target;

    await bench.call((_, deadlineMs) => Promise.all([0, 1].map(() => lower(bench.coldProvider(), from, deadlineMs))));
    await bench.call((provider, deadlineMs) => lower(provider, from, deadlineMs));
    await bench.call((provider, deadlineMs) => lower(provider, pool.target, deadlineMs));
    await bench.settle();

    expect(pool.target).toBe(running);
    expect(pool.machines.map(({ nodeName }) => nodeName)).toEqual(working);
  });

  test("counts running Machines that have no provider id", async () => {
    const { bench, api, pool, working } = await aPool(options, 3, ["missing"]);
    for (const name of working) api.patch("Machine", `default/${name}`, { spec: { providerID: null } });

    expect(valueOf(await bench.giveBack(pool, 4))).toEqual({ target: 3 });
    expect((await bench.read(pool)).instances.map(({ nodeName }) => nodeName)).toEqual(working);
  });

  test("stops at the minimum, and has the failed Machines made anew", async () => {
    const { bench, pool, annotate, marked } = await aPool(options, 1, ["failed", "failed", "failed"]);
    annotate({ "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "3" });
    pool.behaviour.stock = Infinity;

    expect(valueOf(await bench.giveBack(pool, 4))).toEqual({ target: 3 });
    await bench.settle();

    expect(bench.working(pool)).toEqual(["web-0", "web-4", "web-5"]);
    expect(marked()).toEqual([]);
  });

  test("takes the failed Machine, not an unready node that ties with it in the delete order", async () => {
    const { bench, api, pool, working } = await aPool(options, 2, ["failed"]);
    api.create({
      kind: "Node",
      metadata: { name: "web-0" },
      status: { conditions: [{ type: "Ready", status: "False" }] },
    });

    await bench.giveBackAll(pool);

    expect(pool.machines.map(({ nodeName }) => nodeName)).toEqual(working);
  });
});
