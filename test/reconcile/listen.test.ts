import { describe, expect, test } from "vitest";
import { parseConfig } from "../../lib/config/load.ts";
import { connectKubernetes } from "../../lib/kubernetes/connect.ts";
import { listen } from "../../lib/reconcile/listen.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";
import { KubernetesApi } from "../../lib/simulation/kubernetes/api.ts";
import { PROVISIONING_REQUEST } from "../../lib/simulation/kubernetes/kinds.ts";
import { podManifest } from "../../lib/simulation/kubernetes/manifests.ts";
import { simulatedFetch, simulatedPlatform } from "../../lib/simulation/network.ts";

const LIFE_MS = 65_000;

/** `answerWatch` may replace the API server's answer to a watch. */
async function aCluster() {
  const clock = new VirtualClock();
  const api = new KubernetesApi(clock);
  const world = {
    clock,
    api,
    wakes: [],
    logs: [],
    requests: [],
    answerWatch: () => undefined,
    queueIsDown: false,
    addPod: (name) => api.create(podManifest(name, {})),
    judge(name, reason = "Unschedulable", message = "") {
      const lastTransitionTime = new Date(clock.now()).toISOString().replace(/\.\d+/, "");
      const conditions = [{ type: "PodScheduled", status: "False", reason, message, lastTransitionTime }];
      api.patch("Pod", `default/${name}`, { status: { conditions } });
    },
    addWaitingPod: (name) => {
      world.addPod(name);
      world.judge(name);
    },
    async start(signal) {
      world.ended = listen({ config, kube }, queue, clock.now() + LIFE_MS, signal);
      world.ended.catch(() => {});
      await clock.run(1000);
    },
  };
  const server = {
    serves: (url) => api.serves(url),
    handle(request) {
      world.requests.push({ url: request.url, atMs: clock.now() });
      return (request.url.searchParams.has("watch") && world.answerWatch()) || api.handle(request);
    },
  };
  const queue = {
    async send(wake) {
      if (world.queueIsDown) throw new Error("the queue is down");
      world.wakes.push(wake);
    },
  };
  const platform = simulatedPlatform(simulatedFetch([server], clock), clock, { log: (line) => world.logs.push(line) });
  const text = JSON.stringify({ cluster: { name: "prod", server: api.origin, token: api.token } });
  const config = parseConfig(text, { file: "spillway.yaml", env: {} });
  const kube = await connectKubernetes(config.cluster, platform, config.file);
  return world;
}

describe("what wakes", () => {
  test("a pod wakes its cluster 200 ms after it is judged unschedulable, and not before the verdict", async () => {
    const world = await aCluster();
    await world.start();
    world.addPod("web");
    await world.clock.run(5000);
    const judgedAtMs = world.clock.now();
    world.judge("web");
    await world.clock.finish(world.ended);
    expect(world.wakes).toEqual([{ cluster: "prod", cause: "pods", atMs: judgedAtMs + 200, hops: 0 }]);
    expect(world.logs).toEqual([]);
  });

  test("a repeated verdict, a gated pod and a nominated pod wake nobody, until gate or nomination go", async () => {
    const world = await aCluster();
    world.addWaitingPod("old");
    await world.clock.run(5000);
    await world.start();
    world.judge("old", "Unschedulable", "still no room");
    for (const name of ["gated", "nominated"]) world.addPod(name);
    world.judge("gated", "SchedulingGated");
    world.api.patch("Pod", "default/nominated", { status: { nominatedNodeName: "node-1" } });
    world.judge("nominated");
    await world.clock.run(5000);
    expect(world.wakes).toHaveLength(0);

    world.judge("gated");
    await world.clock.run(1000);
    world.api.patch("Pod", "default/nominated", { status: { nominatedNodeName: null } });
    await world.clock.run(1000);
    expect(world.wakes).toHaveLength(2);
  });

  test("a pod judged while the listener is connecting is not lost", async () => {
    const world = await aCluster();
    world.clock.after(1, () => world.addWaitingPod("web"));
    await world.start();
    expect(world.wakes).toHaveLength(1);
  });

  test("thousands of pods that were already waiting cost one small page", async () => {
    const world = await aCluster();
    for (let index = 0; index < 2000; index++) world.addWaitingPod(`web-${index}`);
    await world.clock.run(5000);
    await world.start();
    await world.clock.finish(world.ended);
    const lists = world.requests.filter(({ url }) => url.pathname === "/api/v1/pods" && !url.searchParams.has("watch"));
    expect(lists.map(({ url }) => url.searchParams.get("limit"))).toEqual(["50"]);
    expect(world.wakes).toEqual([]);
  });

  test("a new ProvisioningRequest wakes, and our answer to it does not", async () => {
    const world = await aCluster();
    world.api.defineKind(PROVISIONING_REQUEST);
    await world.start();
    world.api.create({ kind: "ProvisioningRequest", metadata: { name: "train" } });
    await world.clock.run(1000);
    const status = { conditions: [{ type: "Accepted", status: "True" }] };
    world.api.patch("ProvisioningRequest", "default/train", { status });
    await world.clock.finish(world.ended);
    expect(world.wakes).toHaveLength(1);
  });
});

describe("gathering", () => {
  async function every(world, ms, times, act) {
    for (let index = 0; index < times; index++) {
      act(`pod-${index}`);
      await world.clock.run(ms);
    }
  }

  test("a burst is one wake-up, sent once it ends", async () => {
    const world = await aCluster();
    await world.start();
    const startMs = world.clock.now();
    await every(world, 50, 30, world.addWaitingPod);
    await world.clock.run(5000);
    expect(world.wakes.map(({ atMs }) => atMs - startMs)).toEqual([29 * 50 + 200]);
  });

  test("a stream that never ends still wakes every three seconds", async () => {
    const world = await aCluster();
    await world.start();
    const startMs = world.clock.now();
    await every(world, 70, 100, world.addWaitingPod);
    expect(world.wakes.map(({ atMs }) => atMs - startMs)).toEqual([3000, 6010]);
  });

  test("a large burst is one wake-up across short pauses, and a flood still wakes after nine seconds", async () => {
    const world = await aCluster();
    await world.start();
    const startMs = world.clock.now();
    await every(world, 20, 200, world.addWaitingPod);
    await world.clock.run(500);
    await every(world, 20, 250, (name) => world.addWaitingPod(`more-${name}`));
    expect(world.wakes.map(({ atMs }) => atMs - startMs)).toEqual([9000]);
  });

  test("pods that await their verdict prolong it, and pods that find a node do not", async () => {
    const world = await aCluster();
    await world.start();
    const startMs = world.clock.now();
    world.addWaitingPod("large");
    await world.clock.run(100);
    world.addPod("undecided");
    await every(world, 50, 40, (name) => {
      world.addPod(name);
      world.api.patch("Pod", `default/${name}`, { spec: { nodeName: "node-1" } });
    });
    expect(world.wakes.map(({ atMs }) => atMs - startMs)).toEqual([300]);
  });
});

describe("faults", () => {
  const silence = {
    status: 200,
    async *stream(signal) {
      yield Buffer.from('{"type":"ADDED","obj');
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    },
  };
  const stream = (text) => ({ status: 200, stream: () => ReadableStream.from([Buffer.from(text)]) });

  test.each([
    ["is throttled", { status: 429, headers: { "retry-after": "2" } }],
    ["is refused by a proxy", { status: 502 }],
    ["is refused as too old", { status: 410 }],
    ["loses its token", { status: 401 }],
    ["ends at once", stream("")],
    ["ends inside a line", stream('{"type":"MODIF')],
    ["sends rubbish", stream("<html>\n")],
    ["sends an error", stream('{"type":"ERROR","object":{"code":500,"message":"etcd is away"}}\n')],
    ["falls silent", silence],
  ])("no wake-up is lost while the watch %s", async (_, answer) => {
    const world = await aCluster();
    world.answerWatch = () => answer;
    await world.start();
    world.addWaitingPod("web");
    await world.clock.run(5000);
    world.answerWatch = () => undefined;
    await world.clock.finish(world.ended);
    expect(world.wakes).toHaveLength(1);
    expect(world.requests.length).toBeLessThan(60);
  });

  test("a throttled watch waits as long as it is told to", async () => {
    const world = await aCluster();
    world.answerWatch = () => ({ status: 429, headers: { "retry-after": "7" } });
    await world.start();
    await world.clock.run(8000);
    const [first, second] = world.requests.filter(({ url }) => url.searchParams.has("watch"));
    expect(second.atMs - first.atMs).toBeGreaterThanOrEqual(7000);
  });

  test("when history is lost, a pod beyond the first page still wakes", async () => {
    const world = await aCluster();
    for (let index = 0; index < 100; index++) world.addWaitingPod(`old-${index}`);
    await world.clock.run(5000);
    world.answerWatch = () => ({ status: 503 });
    await world.start();
    world.addWaitingPod("new");
    world.api.restart();
    world.answerWatch = () => undefined;
    await world.clock.finish(world.ended);
    expect(world.wakes).toHaveLength(1);
  });

  test("a wake-up that the queue refuses is sent again", async () => {
    const world = await aCluster();
    await world.start();
    world.queueIsDown = true;
    world.addWaitingPod("web");
    await world.clock.run(5000);
    world.queueIsDown = false;
    await world.clock.finish(world.ended);
    expect(world.wakes).toHaveLength(1);
  });

  test("a listener without the right to watch pods says so, and fails", async () => {
    const world = await aCluster();
    world.api.allows = () => false;
    await world.start();
    expect(world.logs[0].message).toMatch(/cannot list resource "pods"/);
    await expect(world.clock.finish(world.ended)).rejects.toThrow(/403/);
  });

  test("a pod judged in the last moment is reported before the listener ends", async () => {
    const world = await aCluster();
    world.clock.after(LIFE_MS - 20, () => world.addWaitingPod("web"));
    await world.start();
    await world.clock.finish(world.ended);
    expect(world.wakes).toHaveLength(1);
  });

  test("it ends at once when told to", async () => {
    const world = await aCluster();
    const stop = new AbortController();
    await world.start(stop.signal);
    const stoppedAtMs = world.clock.now();
    stop.abort();
    await world.clock.finish(world.ended);
    expect(world.clock.now()).toBe(stoppedAtMs);
  });
});
