import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DRAIN_TAINT } from "../../lib/model/node.ts";
import { ATOMIC_CLASS, CHECK_CAPACITY_CLASS } from "../../lib/model/request.ts";
import { aRealCluster, deploymentOf, templateOf } from "./spillway.ts";

test("pending pods get nodes, spill over from a pool that runs out, and run", async () => {
  const { plane, clusterApi, start, running } = await aRealCluster({ pools: [{ match: "first", priority: 1 }] });
  const first = await clusterApi.addPool({ name: "first", cpu: 4, memoryGi: 16, max: 10 }, { stock: 2 });
  const second = await clusterApi.addPool({ name: "second", cpu: 4, memoryGi: 16, max: 10 });
  start();
  await plane.create(deploymentOf("web", 5, "3"));
  await plane.until("the pods to run", async () => (await running()).length === 5, 120_000);
  await plane.until("the failed order to be given back", () => first.target === 2);
  expect([second.target, clusterApi.removals]).toEqual([3, []]);
  const events = await plane.list("/api/v1/namespaces/default/events", { fieldSelector: "reason=TriggeredScaleUp" });
  expect(events.map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/^pod triggered scale-up: \[\{second \d->\d \(max: 10\)\}\]$/),
  );
});

test("a drain keeps to its disruption budget and ends well, with the process killed at each step", async () => {
  const scaleDown = { unneededTime: "4s", delayAfterAdd: "0s" };
  const { plane, clusterApi, start, kill, pods, running } = await aRealCluster({ scaleDown });
  const pool = await clusterApi.addPool({ name: "old", cpu: 4, memoryGi: 16, size: 1, max: 5 });
  await plane.create(deploymentOf("web", 3, "1"));
  const spec = { maxUnavailable: 1, selector: { matchLabels: { app: "web" } } };
  await plane.create({ apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: { name: "web" }, spec });
  await plane.until("the pods to run", async () => (await running()).length === 3);
  await plane.addNode({ name: "spare" });

  const saved = async () => {
    const found = await plane.get("/api/v1/namespaces/spillway/configmaps/spillway-state").catch(() => undefined);
    return found && JSON.parse(found.data.json).drains["old-0"];
  };
  const isTainted = async () =>
    (await plane.get("/api/v1/nodes/old-0")).spec.taints?.some(({ key }: any) => key === DRAIN_TAINT);
  const hasAtMost = (count: number) => async () =>
    (await pods()).filter((pod) => pod.spec.nodeName === "old-0").length <= count;
  const steps: Record<string, () => unknown> = {
    "the drain to be saved": saved,
    "the taint": isTainted,
    "the first eviction": hasAtMost(2),
    "the second eviction": hasAtMost(1),
    "the third eviction": hasAtMost(0),
    "the removal to be intended": async () => pool.target === 0 || (await saved())?.removingAtMs,
    "the pool to shrink": () => pool.target === 0,
  };
  let fewest = 3;
  for (const [step, hasHappened] of Object.entries(steps)) {
    start();
    const look = async () => {
      fewest = Math.min(fewest, (await running()).length);
      return hasHappened();
    };
    await plane.until(step, look, 150_000);
    await kill();
  }
  start();
  await plane.until("the drain to be closed", async () => clusterApi.removals.length > 0 && !(await saved()), 120_000);
  expect(fewest).toBeGreaterThanOrEqual(2);
  expect(clusterApi.removals).toEqual([{ node: "old-0", stranded: [] }]);
  expect(clusterApi.resizes.map(({ from, to }) => [from, to])).toEqual([[1, 0]]);
  expect((await running()).map((pod) => pod.spec.nodeName)).toEqual(["spare", "spare", "spare"]);
});

test("ProvisioningRequests of both classes get the conditions that Kueue reads", async () => {
  const { plane, clusterApi, start, running } = await aRealCluster({ pools: [{ match: "first", priority: 1 }] });
  await plane.apply(readFileSync(new URL("fixtures/provisioningrequests.yaml", import.meta.url), "utf8"));
  const first = await clusterApi.addPool({ name: "first", cpu: 4, memoryGi: 16, max: 2 }, { bootMs: 6000 });
  const second = await clusterApi.addPool({ name: "second", cpu: 4, memoryGi: 16, max: 2 }, { bootMs: 6000 });
  const ask = (name: string, provisioningClassName: string, count: number, parameters = {}) =>
    plane.create({
      apiVersion: "autoscaling.x-k8s.io/v1",
      kind: "ProvisioningRequest",
      metadata: { name },
      spec: { provisioningClassName, parameters, podSets: [{ count, podTemplateRef: { name: "worker" } }] },
    });
  const awaitCondition = (name: string, expected: string) =>
    plane.until(
      `${name} to be ${expected}`,
      async () => {
        const { status } = await plane.get(
          `/apis/autoscaling.x-k8s.io/v1/namespaces/default/provisioningrequests/${name}`,
        );
        return status?.conditions?.some(({ type, status, reason }: any) => `${type}=${status} ${reason}` === expected);
      },
      120_000,
    );

  await ask("too-large", ATOMIC_CLASS, 5);
  start();
  await plane.create({
    apiVersion: "v1",
    kind: "PodTemplate",
    metadata: { name: "worker" },
    template: templateOf("worker", "3"),
  });
  await awaitCondition("too-large", "Provisioned=False CapacityIsNotFound");
  expect(clusterApi.resizes).toEqual([]);

  await ask("job", ATOMIC_CLASS, 3);
  await awaitCondition("job", "Provisioned=True CapacityIsProvisioned");
  expect([first.target, second.target, (await plane.list("/api/v1/nodes")).length]).toEqual([2, 1, 3]);

  await ask("check", CHECK_CAPACITY_CLASS, 1, { noRetry: "true" });
  await awaitCondition("check", "Failed=True CapacityIsNotFound");

  await plane.create(
    deploymentOf("worker", 3, "3", { annotations: { "autoscaling.x-k8s.io/consume-provisioning-request": "job" } }),
  );
  await awaitCondition("job", "BookingExpired=True CapacityBookingConsumed");
  expect([(await running()).length, first.target + second.target]).toEqual([3, 3]);
});
