import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { bearer, githubDelivery, RUNNER, SECRET, TOKEN } from "../http/rig.ts";
import { startClusterApi } from "./cluster-api.ts";
import { startControlPlane } from "./control-plane.ts";
import { freePorts, Programs } from "./control-plane/programs.ts";
import { debianProgram } from "./metrics-programs.ts";
import { installAccounts } from "./rbac.ts";

const BIN = resolve(process.env.SPILLWAY_DIST ?? "dist", "spillway.js");
const programs = new Programs();
let plane, clusterApi, workers, spillway, url;

const answers = (address) =>
  fetch(address).then(
    ({ ok }) => ok,
    () => false,
  );
const storedHolds = async () => ((await (await fetch(`${url}/holds`, { headers: bearer(TOKEN) })).json()) as any).holds;
const nodeCount = async () => (await plane.list("/api/v1/nodes")).length;

beforeAll(async () => {
  debianProgram("prometheus-alertmanager");
  plane = await startControlPlane();
  clusterApi = await startClusterApi(plane);
  workers = await clusterApi.addPool({ name: "workers", cpu: 4, memoryGi: 16, min: 0, max: 10 });
  // No pool has this label, so the burst's holds buy nothing.
  const runner = { ...RUNNER, pod: { ...RUNNER.pod, nodeSelector: { pool: "runners" } } };
  const config = {
    cluster: { kubeconfig: (await installAccounts(plane)).run },
    providers: [clusterApi.providerConfig],
    scaleDown: { unneededTime: "2s", delayAfterAdd: "2s" },
    http: {
      token: TOKEN,
      webhooks: {
        backlog: { type: "alertmanager", secret: SECRET, hold: { pool: "workers", nodes: 1 } },
        ci: { type: "github", secret: SECRET, runnerLabels: ["self-hosted"], hold: runner },
      },
    },
  };
  const [port] = await freePorts(1);
  url = `http://127.0.0.1:${port}`;
  const args = [BIN, "run", "--config", programs.write("spillway.json", JSON.stringify(config)), "--port", `${port}`];
  spillway = spawn(process.execPath, args, { env: {}, stdio: ["ignore", "inherit", "inherit"] });
  await plane.until("Spillway to answer", () => answers(`${url}/healthz`));
});

afterAll(async () => {
  if (spillway?.kill()) await once(spillway, "close");
  await programs.stop();
  try {
    await clusterApi?.stop();
  } finally {
    await plane?.stop();
  }
});

/** Gives a way to send it alerts, as Prometheus would. */
async function startAlertmanager() {
  const webhook = {
    url: `${url}/webhooks/backlog`,
    send_resolved: true,
    http_config: { authorization: { credentials: SECRET } },
  };
  const config = {
    route: { receiver: "spillway", group_wait: "0s", group_interval: "1s", repeat_interval: "2s" },
    receivers: [{ name: "spillway", webhook_configs: [webhook] }],
  };
  const [port] = await freePorts(1);
  const child = programs.start("prometheus-alertmanager", {
    "config.file": programs.write("alertmanager.yml", JSON.stringify(config)),
    "storage.path": programs.dir,
    "web.listen-address": `127.0.0.1:${port}`,
    "cluster.listen-address": "",
  });
  onTestFinished(() => programs.end(child));
  await plane.until("Alertmanager", () => {
    programs.check();
    return answers(`http://127.0.0.1:${port}/-/ready`);
  });
  return async (alert) => {
    const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify([alert]) };
    expect((await fetch(`http://127.0.0.1:${port}/api/v2/alerts`, init)).status).toBe(200);
  };
}

test("Alertmanager fires, nodes arrive and stay through its repeats, the alert resolves, and they go", async () => {
  const send = await startAlertmanager();
  const alert = {
    labels: { alertname: "Backlog" },
    annotations: { spillway_count: "3" },
    startsAt: new Date().toISOString(),
  };

  await send(alert);
  await plane.until("three nodes", async () => (await nodeCount()) === 3);
  const [{ expiresAtMs }] = await storedHolds();
  await plane.until(
    "repeats for longer than unneededTime",
    async () => (await storedHolds())[0].expiresAtMs > expiresAtMs + 12_000,
  );
  expect(clusterApi.resizes).toMatchObject([{ from: 0, to: 3 }]);

  await send({ ...alert, endsAt: new Date().toISOString() });
  await plane.until("the hold's release", async () => (await storedHolds()).length === 0);
  await plane.until("the nodes to go", async () => (await nodeCount()) === 0, 180_000);
  expect(workers.target).toBe(0);
  expect(clusterApi.resizes.filter(({ from, to }) => to > from)).toHaveLength(1);
});

test("500 GitHub jobs that are queued at once are all held, and all released when they complete", async () => {
  const created_at = new Date().toISOString();
  const deliver = async (action, id) => {
    const response = await fetch(`${url}/webhooks/ci`, {
      method: "POST",
      ...githubDelivery(action, { id, created_at }),
    });
    return ((await response.json()) as any).holds?.[0].outcome ?? response.status;
  };
  const burst = async (action) =>
    new Set(await Promise.all(Array.from({ length: 500 }, (_, id) => deliver(action, id))));

  expect(await burst("queued")).toEqual(new Set(["held"]));
  expect(await storedHolds()).toHaveLength(500);
  expect(await burst("completed")).toEqual(new Set(["released"]));
  expect(await burst("queued")).toEqual(new Set(["repeat"]));
  expect(await storedHolds()).toEqual([]);
});
