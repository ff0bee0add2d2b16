import { expect, test } from "vitest";
import { MINUTE_MS, SECOND_MS } from "../../lib/model/duration.ts";
import { World } from "../../lib/simulation/world.ts";

function aWorld(...nodes) {
  const world = new World({ scheduled: false });
  for (const name of nodes) world.addNode(name);
  return world;
}

function evict(world, name, deleteOptions?) {
  return world.command(({ kube }, deadlineMs) =>
    kube.write("POST", `/api/v1/namespaces/default/pods/${name}/eviction`, { deleteOptions }, deadlineMs),
  );
}

test("pods spread over the least allocated nodes, and the one left over is marked unschedulable", async () => {
  const world = aWorld("a", "b");
  world.addWorkload("web", { replicas: 5, cpu: 2 });

  await world.runFor(5 * SECOND_MS);

  expect(world.pods().map(({ node }) => node)).toEqual(["a", "b", "a", "b", undefined]);
  expect(world.cluster.podsOn("")[0]!.status!.conditions).toMatchObject([
    { reason: "Unschedulable", message: expect.stringContaining("Insufficient cpu") },
  ]);
});

test("a higher priority goes first, and a waiting pod takes the room of one that finishes", async () => {
  const world = aWorld("a");
  world.addPod("early", { cpu: 3 });
  world.addPod("urgent", { cpu: 3, priority: 5 });

  await world.runFor(5 * SECOND_MS);
  expect(world.pod("early")!.phase).toBe("Pending");

  world.cluster.patch("Pod", "default/urgent", { status: { phase: "Succeeded" } });
  await world.runFor(5 * SECOND_MS);
  expect(world.pod("early")!.phase).toBe("Running");
});

test("a new node takes pods only once it is Ready, untainted and offers its GPU", async () => {
  const world = aWorld();
  const taint = { key: "node.cilium.io/agent-not-ready", liftedAfterMs: 20_000 };
  const pool = world.addPool("gpu", { gpus: 1, bootMs: 10_000, startup: { gpuAfterMs: 60_000, taint } });
  world.addDaemonSet("agent", { tolerations: [{ operator: "Exists" }] });
  world.addPod("plain");
  world.addPod("training", { gpus: 1 });
  pool.resizeByHand(1);

  await world.runFor(15 * SECOND_MS);
  expect([world.running("agent"), world.running("plain"), world.running("training")]).toEqual([1, 0, 0]);
  await world.runFor(20 * SECOND_MS);
  expect([world.running("plain"), world.running("training")]).toEqual([1, 0]);
  await world.runFor(40 * SECOND_MS);
  expect(world.running("training")).toBe(1);
});

test("a budget lets one pod be evicted, and the next only when its replacement is Ready", async () => {
  const world = aWorld("a");
  world.addWorkload("db", { replicas: 2, startsInMs: 30_000 });
  world.addBudget("db", { maxUnavailable: 1 });
  await world.runFor(MINUTE_MS);
  const [first, second] = world.pods("db").map(({ name }) => name);

  await expect(evict(world, first, { preconditions: { uid: "another" } })).rejects.toMatchObject({ status: 409 });
  await evict(world, first);
  await expect(evict(world, second)).rejects.toMatchObject({ status: 429, causes: ["DisruptionBudget"] });
  await world.runFor(MINUTE_MS);
  await evict(world, second);

  expect(world.pod(second!)!.phase).toBe("Terminating");
});

test("a slow pod stops when it is done or when its grace period ends", async () => {
  const world = aWorld("a");
  world.addPod("patient", { stopsInMs: 90_000, terminationGracePeriodSeconds: 600 });
  world.addPod("hurried", { stopsInMs: 90_000 });
  await world.runFor(5 * SECOND_MS);

  for (const name of ["patient", "hurried"]) world.cluster.terminate("Pod", `default/${name}`);

  expect(await world.runUntil(() => !world.pod("hurried"))).toBe(30_000);
  expect(await world.runUntil(() => !world.pod("patient"))).toBe(60_000);
});

test("the pods of an unreachable node are replaced after five minutes, and go when the node does", async () => {
  const world = aWorld("a", "b");
  world.addWorkload("web");
  await world.runFor(5 * SECOND_MS);

  world.cluster.kubelets.setReady("a", false);
  await world.runFor(6 * MINUTE_MS);

  expect(world.pods()).toMatchObject([
    { node: "a", phase: "Terminating" },
    { node: "b", phase: "Running" },
  ]);
  world.cluster.remove("Node", "a");
  expect(world.pods()).toHaveLength(1);
});
