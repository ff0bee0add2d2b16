import { describe, expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../lib/model/duration.ts";
import { isCloudWrite } from "../../lib/simulation/faults.ts";
import { World } from "../../lib/simulation/world.ts";

describe("an instance that joins and takes a pod, and is then removed", () => {
  /** The test plays the autoscaler, which lists the nodes at `listsAtMs` and removes the instance at 40 s. */
  async function removeLate(listsAtMs: number) {
    const world = new World({ scheduled: false });
    world.addPool("a", { bootMs: 30 * SECOND_MS }).resizeByHand(1);
    world.addPod("web");
    await world.runFor(listsAtMs);
    await world.command(({ kube }, deadlineMs) => kube.get("/api/v1/nodes", deadlineMs));
    await world.runFor(40 * SECOND_MS - listsAtMs);
    const machine = "/apis/cluster.x-k8s.io/v1beta1/namespaces/default/machines/a-0";
    await world.command(({ kube }, deadlineMs) => kube.write("DELETE", machine, {}, deadlineMs));
    await world.runFor(5 * SECOND_MS);
    return world.cloudEvents.filter(({ kind }) => kind === "terminated");
  }

  test("is excused if it joined after the last list of nodes", async () => {
    await expect(removeLate(29 * SECOND_MS)).resolves.toHaveLength(1);
  });

  test("is caught if that list showed it", async () => {
    await expect(removeLate(35 * SECOND_MS)).rejects.toThrow("Invariant 3");
  });
});

test("overwriting a person's resize of an OVHcloud pool is excused when it came after the fresh read", async () => {
  const world = new World();
  const pool = world.addPool("a", { kind: "ovhcloud" });
  world.addPod("web", { cpu: 3 });
  world.faults.add((call) => {
    if (isCloudWrite(call) && pool.target === 0) pool.resizeByHand(3);
    return undefined;
  });

  await world.runFor(2 * MINUTE_MS);

  expect(world.resizes()).toMatchObject([{ from: 3, to: 1 }]);
  expect(world.pod("web")?.phase).toBe("Running");
});
