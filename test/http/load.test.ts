import { expect, test } from "vitest";
import { aSource, bearer, SECRET } from "./rig.ts";

const post = (rig, body, app = rig.app) => rig.send("POST", "/webhooks/hook", body, bearer(SECRET), app);
const burst = (rig, size, apps = [rig.app], event = (index): object => ({ key: `k${index}` })) =>
  Promise.all(Array.from({ length: size }, (_, index) => post(rig, event(index), apps[index % apps.length])));
const withStatus = (replies, status) => replies.filter((reply) => reply.status === status);
const total = async (rig) => (await rig.holds()).reduce((sum, hold) => sum + hold.count, 0);

test("a burst of 500 deliveries loses none, shares one listing, and wakes at its start and its end", async () => {
  const rig = aSource("bearer");
  const savedAtWake: number[] = [];
  rig.queue.send = async () => void savedAtWake.push(rig.api.list("ConfigMap").length);
  expect(withStatus(await burst(rig, 500), 202)).toHaveLength(500);
  expect(rig.calls.filter((call) => /^GET .*configmaps$/.test(call))).toHaveLength(1);
  expect(await rig.holds()).toHaveLength(500);
  expect(savedAtWake).toHaveLength(2);
  expect(savedAtWake[0]).toBeLessThan(50);
  expect(savedAtWake[1]).toBe(500);
});

test("the same delivery at many processes at once makes one hold and one wake-up", async () => {
  const rig = aSource("bearer");
  const replies = await burst(rig, 50, [rig.newApp(), rig.newApp(), rig.newApp()], () => ({ key: "same" }));
  expect(withStatus(replies, 202)).toHaveLength(50);
  expect([await total(rig), rig.wakes.length]).toEqual([1, 1]);
});

test.each([
  [{ maxHolds: 20 }, "maxHolds (20)", 60],
  [{ maxPods: 31 }, "maxPods (31)", 30],
])("a burst over %j is refused beyond the cap, and a release makes room at once", async (caps, named, pods) => {
  const rig = aSource("bearer", caps);
  const replies = await burst(rig, 200, [rig.app], (index) => ({ key: `k${index}`, count: 3 }));
  expect(withStatus(replies, 202)).toHaveLength(pods / 3);
  expect(withStatus(replies, 429)).toHaveLength(200 - pods / 3);
  expect(withStatus(replies, 429)[0].body.error).toContain(named);
  expect(await total(rig)).toBe(pods);

  const [{ key }] = await rig.holds();
  expect((await post(rig, { key, count: 3 })).status).toBe(202);
  await post(rig, { key, release: true });
  expect((await post(rig, { key: "next", count: 3 })).status).toBe(202);
});

test("processes that admit too much between them still give the planner no more than the cap", async () => {
  const rig = aSource("bearer", { maxPods: 20 });
  const apps = Array.from({ length: 10 }, rig.newApp);
  await burst(rig, 100, apps);
  const { holds } = (await rig.send("GET", "/holds")).body;
  expect(holds.length).toBeGreaterThan(20);
  expect(holds.filter((hold) => hold.inForce)).toHaveLength(20);
  expect(await total(rig)).toBe(20);

  await post(rig, { key: (await rig.holds())[0].key, release: true });
  expect(await total(rig)).toBe(20);
  await rig.clock.run(2000);
  for (const app of apps) expect((await post(rig, { key: "late" }, app)).status).toBe(429);
});

test("one source at its cap takes nothing from another", async () => {
  const rig = aSource("bearer", { maxHolds: 1 });
  await burst(rig, 5);
  await rig.send("PUT", "/holds/k0", { pool: "a", nodes: 1 });
  expect((await rig.holds()).map((hold) => hold.source).sort()).toEqual(["api", "hook"]);
});

test.each(["before", "after"])(
  "a write that fails %s it lands gives a 503, and the retry leaves one hold",
  async (moment) => {
    const rig = aSource("bearer", { maxHolds: 1 });
    rig.hooks[moment] = (method) => {
      if (method === "POST") throw new Error("connection reset");
    };
    expect((await post(rig, { key: "k" })).status).toBe(503);
    expect(rig.logs).toMatchObject([
      { level: "error", fields: { error: expect.stringContaining("connection reset") } },
    ]);
    rig.hooks[moment] = () => {};
    expect((await post(rig, { key: "k" })).status).toBe(202);
    expect(await total(rig)).toBe(1);
  },
);

test("a listing that failed is not remembered", async () => {
  const rig = aSource("bearer");
  rig.api.allows = ({ verb }) => verb !== "list";
  expect((await post(rig, { key: "k" })).status).toBe(503);
  rig.api.allows = () => true;
  expect((await post(rig, { key: "k" })).status).toBe(202);
});

test("a saved hold is acknowledged even if the queue is down, since the schedule will find it", async () => {
  const rig = aSource("bearer");
  rig.queue.send = () => Promise.reject(new Error("queue is down"));
  expect((await post(rig, { key: "k" })).status).toBe(202);
  expect(await total(rig)).toBe(1);
});

test("a burst keeps few calls to the API server open at once", async () => {
  const rig = aSource("bearer");
  let [open, most] = [0, 0];
  rig.hooks.before = async () => {
    most = Math.max(most, ++open);
    await new Promise(setImmediate);
  };
  rig.hooks.after = () => open--;
  expect(withStatus(await burst(rig, 200), 202)).toHaveLength(200);
  expect(most).toBeGreaterThan(1);
  expect(most).toBeLessThanOrEqual(16);
});

test("a delivery that was cut off in mid-call does not block those after it for good", async () => {
  const rig = aSource("bearer");
  const isStuck = new Promise<void>((stuck) => (rig.hooks.before = () => new Promise(() => stuck())));
  void post(rig, { key: "k" });
  await isStuck;
  rig.hooks.before = async () => {};
  await rig.clock.run(10_000);
  expect((await rig.clock.finish(post(rig, { key: "k" }))).status).toBe(202);
});
