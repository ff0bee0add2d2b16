import { describe, expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../lib/model/duration.ts";
import { POOL_KINDS } from "../../lib/model/pool.ts";
import { isCloudWrite, isStateWrite } from "../../lib/simulation/faults.ts";
import { World } from "../../lib/simulation/world.ts";

describe.each(POOL_KINDS)("in a pool of kind %s, a pending pod gets exactly one node", (kind) => {
  test.each([
    ["when the cloud's reply is lost", "lose-reply", (faults) => faults.loseNextReplyTo(isCloudWrite)],
    ["when the cloud fails once", "refuse", (faults) => faults.fail(isCloudWrite, 503, 1)],
    ["when the function dies before the resize", "kill-before", (faults) => faults.killAtNext(isCloudWrite, "before")],
    ["when the function dies after the resize", "kill-after", (faults) => faults.killAtNext(isCloudWrite)],
    ["when the function freezes past its lease", "freeze", (faults) => faults.freezeAtNext(isStateWrite, MINUTE_MS)],
  ])("%s", async (_, fault, aim) => {
    const world = new World();
    const workers = world.addPool("workers", { kind, max: 5 });
    world.addPod("report", { cpu: 3 });
    aim(world.faults);

    await world.settle();

    expect(world.calls((call) => call.fault?.kind === fault)).toHaveLength(1);
    expect(world.pod("report")?.phase).toBe("Running");
    expect(world.machinesEverCreated(workers)).toBe(1);
  });
});

test("a killed function makes no further call, and a frozen one none until it thaws", async () => {
  const world = new World({ scheduled: false });
  const readTwice = async ({ kube }, deadlineMs) => {
    await kube.get("/api/v1/nodes", deadlineMs);
    await kube.get("/api/v1/pods", deadlineMs);
  };

  world.faults.killAtNext(/nodes/);
  await expect(world.command(readTwice)).rejects.toThrow("was killed");
  world.faults.freezeAtNext(/nodes/, 20 * SECOND_MS);
  await world.command(readTwice);

  expect(world.calls()).toEqual(["GET /api/v1/nodes", "GET /api/v1/nodes", "GET /api/v1/pods"]);
  expect(world.wire.calls[2]!.atMs - world.wire.calls[1]!.atMs).toBeGreaterThanOrEqual(20 * SECOND_MS);
});

test("a hold over HTTP buys nodes, and a pool that is not ours gets no write", async () => {
  const world = new World();
  world.addPool("ours", { kind: "ovhcloud" });
  world.addPool("theirs", { ours: false, size: 1 });

  await world.hold("launch", { pool: "ours", nodes: 2 });
  await world.settle();

  expect(world.targets()).toEqual({ ours: 2, theirs: 1 });
  expect(world.status?.report.pools.find(({ name }) => name === "ours")?.ready).toBe(2);
});
