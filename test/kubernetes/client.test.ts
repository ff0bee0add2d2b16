import { expect, test } from "vitest";
import { KubeClient, path } from "../../lib/kubernetes/client.ts";
import { sleep } from "../../lib/platform/platform.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";
import { KubernetesApi } from "../../lib/simulation/kubernetes/api.ts";
import { respond, simulatedFetch, simulatedPlatform } from "../../lib/simulation/network.ts";

const MAPS = "/api/v1/namespaces/default/configmaps";

/** `interfere` may answer a request in the API server's place. */
function setUp(interfere: any = () => undefined, tokenFor = (_renew, api) => api.token) {
  const clock = new VirtualClock();
  const api = new KubernetesApi(clock);
  for (const name of ["a", "b", "c", "d", "e"])
    api.create({ kind: "ConfigMap", metadata: { name, namespace: "default" } });
  api.largestPage = 2;
  const sentAtMs = [];
  const startMs = clock.now();
  const fetch = async (url, init) => {
    sentAtMs.push(clock.now() - startMs);
    const reply = await interfere(sentAtMs.length, { api, clock, signal: init.signal });
    return reply ? respond(reply, init.signal) : simulatedFetch([api], clock, 0)(url, init);
  };
  const authorize = async (renew) => ({ fetch, headers: { authorization: `Bearer ${tokenFor(renew, api)}` } });
  const kube = new KubeClient(simulatedPlatform(fetch, clock), { server: api.origin, authorize });
  const deadlineMs = startMs + 10_000;
  return {
    api,
    clock,
    kube,
    sentAtMs,
    deadlineMs,
    names: () => clock.finish(kube.list(MAPS, {}, (item) => item.metadata.name, deadlineMs)),
    create: () => clock.finish(kube.write("POST", MAPS, { metadata: { name: "new" } }, deadlineMs)),
  };
}

test("a list is read over all its pages", async () => {
  expect(await setUp().names()).toEqual(["a", "b", "c", "d", "e"]);
});

test("a list whose continue token expires starts over, and shows one moment", async () => {
  const { names } = setUp((call, { api }) => {
    if (call !== 2) return;
    api.remove("ConfigMap", "default/a");
    api.restart();
  });
  expect(await names()).toEqual(["b", "c", "d", "e"]);
});

test("a list whose tokens always expire fails, and is never taken for a short one", async () => {
  await expect(setUp((_, { api }) => void api.restart()).names()).rejects.toMatchObject({ status: 410 });
});

test.each(["{}", "<html>Sign in</html>", '{"items":[{"metadata"'])(
  "the answer %s is not taken for an empty list",
  async (body) => {
    await expect(setUp(() => ({ status: 200, body })).names()).rejects.toThrow(/not a list|not whole JSON/);
  },
);

test("a throttled write is sent again after Retry-After", async () => {
  const { api, create, sentAtMs } = setUp((call) => call === 1 && { status: 429, headers: { "retry-after": "3" } });
  await create();
  expect(sentAtMs).toEqual([0, 3000]);
  expect(api.get("ConfigMap", "default/new")).toBeDefined();
});

test("a Retry-After beyond the deadline is not waited for", async () => {
  const { clock, create, deadlineMs } = setUp(() => ({ status: 429, headers: { "retry-after": "60" } }));
  await expect(create()).rejects.toMatchObject({ status: 429 });
  expect(clock.now()).toBeLessThan(deadlineMs);
});

test("an eviction that a budget refuses is not sent again", async () => {
  const body = JSON.stringify({ message: "no", details: { causes: [{ reason: "DisruptionBudget" }] } });
  const { create, sentAtMs } = setUp(() => ({ status: 429, body }));
  await expect(create()).rejects.toMatchObject({ causes: ["DisruptionBudget"] });
  expect(sentAtMs).toHaveLength(1);
});

test("after a server's fault a read is repeated, and a write is not", async () => {
  const failsOnce = (call) => call === 1 && { status: 503 };
  expect(await setUp(failsOnce).names()).toHaveLength(5);
  await expect(setUp(failsOnce).create()).rejects.toMatchObject({ status: 503 });
});

test("a call that gets no answer ends at its deadline", async () => {
  const hang = (_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject));
  const { clock, names, deadlineMs } = setUp(hang);
  await expect(names()).rejects.toThrow("no answer within 10000 ms");
  expect(clock.now()).toBe(deadlineMs);
});

test("nothing is sent once the deadline has passed", async () => {
  const { clock, create, sentAtMs } = setUp();
  await clock.finish(sleep(clock, 10_000));
  await expect(create()).rejects.toMatchObject({ sent: false });
  expect(sentAtMs).toEqual([]);
});

test("a 401 renews the credential once", async () => {
  expect(await setUp(undefined, (renew, api) => (renew ? api.token : "old")).create()).toMatchObject({
    kind: "ConfigMap",
  });
  const { create, sentAtMs } = setUp(undefined, () => "revoked");
  await expect(create()).rejects.toMatchObject({ status: 401 });
  expect(sentAtMs).toHaveLength(2);
});

test("the client's time follows the API server's", async () => {
  const ahead = (_, { clock }) => ({
    status: 200,
    body: '{"items":[]}',
    headers: { date: new Date(clock.now() + 90_000).toUTCString() },
  });
  const { clock, kube, names } = setUp(ahead);
  await names();
  expect(Math.abs(kube.now() - clock.now() - 90_000)).toBeLessThan(1000);
});

test("a name stays one segment of a path", () => {
  expect(path`/api/v1/nodes/${"a/../b?c"}`).toBe("/api/v1/nodes/a%2F..%2Fb%3Fc");
});

test("a cached list that would not fit in memory is read afresh, a page at a time", async () => {
  async function* endless() {
    for (;;) yield new Uint8Array(2 ** 20).fill(32);
  }
  const { kube, clock, deadlineMs } = setUp((call) => call === 1 && { status: 200, stream: endless });
  const names = await clock.finish(kube.listCached(MAPS, {}, (item: any) => item.metadata.name, deadlineMs));
  expect(names).toEqual(["a", "b", "c", "d", "e"]);
});
