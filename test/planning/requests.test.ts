import { expect, test } from "vitest";
import { CHECK_CAPACITY_CLASS } from "../../lib/model/request.ts";
import { World } from "../../lib/simulation/world.ts";
import { minutes } from "../scenario.ts";
import { addRequest, addTemplate, conditionsOf } from "./requests.ts";

const check = { provisioningClassName: CHECK_CAPACITY_CLASS };
const consuming = (name: string) => ({ annotations: { "autoscaling.x-k8s.io/consume-provisioning-request": name } });

test("an atomic request over several pools is provisioned only when its nodes are Ready", async () => {
  const world = new World();
  world.addPool("cpu", { bootMs: 20_000 });
  world.addPool("gpu", { gpus: 1, bootMs: minutes(3), taints: [{ key: "gpu", effect: "NoSchedule" }] });
  addTemplate(world, "driver", { cpu: 3 });
  addTemplate(world, "worker", { gpus: 1, tolerations: [{ key: "gpu", operator: "Exists" }] });
  addRequest(world, "job", { driver: 2, worker: 3 });
  await world.runFor(minutes(2));
  expect(conditionsOf(world, "job")).toEqual({
    Accepted: "True Accepted",
    Provisioned: "False CapacityIsProvisioning",
  });
  await world.runUntil(() => conditionsOf(world, "job").Provisioned === "True CapacityIsProvisioned", minutes(2));
  expect([world.targets(), world.nodes().length, world.resizes().length]).toEqual([{ cpu: 2, gpu: 3 }, 5, 2]);
});

test("a booking keeps its nodes, ends when its pods are scheduled, and they buy nothing", async () => {
  const world = new World({ config: { scaleDown: { unneededTime: "1m", delayAfterAdd: "0s" } } });
  const pool = world.addPool("work");
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "job", { worker: 2 });
  await world.runFor(minutes(8));
  world.addWorkload("worker", { cpu: 3, replicas: 3, ...consuming("job") });
  await world.runFor(minutes(2));
  expect(conditionsOf(world, "job").BookingExpired).toBe("True CapacityBookingConsumed");
  expect([pool.target, world.resizes().length, world.pending()]).toEqual([2, 1, 1]);
});

test("an unused booking expires after ten minutes, and its nodes then go", async () => {
  const world = new World();
  const pool = world.addPool("work");
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "job", { worker: 2 });
  const tookMs = await world.runUntil(() => conditionsOf(world, "job").BookingExpired);
  expect(conditionsOf(world, "job").BookingExpired).toBe("True CapacityReservationTimeExpired");
  expect(Math.floor(tookMs / minutes(1))).toBe(10);
  await world.runUntil(() => pool.target === 0, minutes(15));
});

test("what one pool fails to deliver spills to another", async () => {
  const world = new World();
  world.addPool("first", { stock: 2, config: { priority: 1 } });
  world.addPool("second");
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "job", { worker: 5 });
  await world.runUntil(() => conditionsOf(world, "job").Provisioned?.startsWith("True"), minutes(3));
  expect(world.targets()).toEqual({ first: 2, second: 3 });
});

test("when the rest cannot be had, the part that came is given back without the usual wait", async () => {
  const world = new World();
  const pool = world.addPool("only", { stock: 2 });
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "job", { worker: 5 });
  await world.runFor(minutes(4));
  expect([pool.target, conditionsOf(world, "job").Provisioned]).toEqual([0, "False CapacityIsNotFound"]);
  pool.behaviour.stock = Infinity;
  await world.runUntil(() => conditionsOf(world, "job").Provisioned?.startsWith("True"), minutes(15));
});

test("an atomic request that fits only in part buys nothing", async () => {
  const world = new World({ config: { limits: { nodes: 4 } } });
  world.addPool("work");
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "job", { worker: 5 });
  await world.runFor(minutes(10));
  expect([world.resizes(), conditionsOf(world, "job").Provisioned]).toEqual([[], "False CapacityIsNotFound"]);
});

test("a capacity check never resizes, counts earlier bookings, and is final with noRetry", async () => {
  const world = new World();
  world.addPool("work", { size: 2, min: 2 });
  addTemplate(world, "worker", { cpu: 3 });
  addRequest(world, "a", { worker: 2 }, check);
  await world.runFor(5000);
  addRequest(world, "b", { worker: 1 }, check);
  addRequest(world, "c", { worker: 1 }, { ...check, parameters: { noRetry: "true" } });
  addRequest(world, "theirs", { worker: 1 }, { provisioningClassName: "queued-provisioning.gke.io" });
  await world.runFor(minutes(2));
  expect(conditionsOf(world, "a").Provisioned).toBe("True CapacityIsFound");
  expect(conditionsOf(world, "b").Provisioned).toBe("False CapacityIsNotFound");
  expect(conditionsOf(world, "c").Failed).toBe("True CapacityIsNotFound");
  expect(conditionsOf(world, "theirs")).toEqual({});
  world.cluster.remove("ProvisioningRequest", "default/a");
  await world.runUntil(() => conditionsOf(world, "b").Provisioned === "True CapacityIsFound", minutes(5));
  expect(world.resizes()).toEqual([]);
});

test("48 requests for one GPU each are met by 48 free GPUs, each counted once", async () => {
  const world = new World();
  const pool = world.addPool("gpu", { size: 7, max: 8, gpus: 8, cpu: 64 });
  world.addWorkload("busy", { gpus: 1, replicas: 8 });
  addTemplate(world, "one", { gpus: 1 });
  const names = Array.from({ length: 48 }, (_, index) => `job-${index}`);
  for (const [index, name] of names.entries()) {
    addRequest(world, name, { one: 1 });
    if (index % 10 === 0) await world.runFor(2000);
  }
  await world.runFor(minutes(1));
  expect(names.map((name) => conditionsOf(world, name).Provisioned)).toEqual(names.map(() => "True CapacityIsFound"));
  expect(pool.target).toBe(7);
  addRequest(world, "one-more", { one: 1 });
  await world.runFor(minutes(1));
  expect(pool.target).toBe(8);
});

test("a request waits a while for its PodTemplate, and fails only if that never comes", async () => {
  const world = new World();
  world.addPool("work");
  addRequest(world, "early", { late: 1 });
  addRequest(world, "orphan", { never: 1 });
  await world.runFor(30_000);
  addTemplate(world, "late", { cpu: 1 });
  await world.runFor(minutes(3));
  expect(conditionsOf(world, "early").Provisioned).toBe("True CapacityIsProvisioned");
  expect(conditionsOf(world, "orphan").Failed).toBe("True FailedToCreatePods");
});
