// The HTTP function on a real API server: bursts of webhooks, and the read routes for a cluster with 200 pools.
import { createApp } from "../../lib/http/app.ts";
import { statusStore } from "../../lib/reconcile/stores.ts";
import { startControlPlane } from "../cluster/control-plane.ts";
import { bearer, configOf, githubDelivery, RUNNER, SECRET, TOKEN } from "../http/rig.ts";
import { aPool, saveBusyCluster } from "../http/saved.ts";
import { median, repeat } from "./figures.ts";

const plane = await startControlPlane({ scheduler: false, kubelets: false });
const ci = { type: "github", secret: SECRET, runnerLabels: ["self-hosted"], hold: RUNNER };
const access = { config: configOf({ http: { token: TOKEN, webhooks: { ci } } }), kube: plane.kube };
const app = createApp([access], plane.kube.platform, { send: async () => {} });

async function timed(path, init) {
  const startMs = performance.now();
  const response = await app.request(path, init);
  const kib = Math.ceil((await response.text()).length / 1024);
  return { ok: response.ok, ms: Math.round(performance.now() - startMs), kib };
}

function summary(answers) {
  const times = answers.map(({ ms }) => ms);
  const failed = answers.filter(({ ok }) => !ok).length;
  return { "median, ms": median(times), "slowest, ms": Math.max(...times), failed, KiB: answers[0].kib };
}

async function growStatus() {
  const { value: status, version }: any = await statusStore(access).read(Date.now() + 10_000);
  const pools = Array.from({ length: 200 }, (_, index) => aPool(`pool-${index}`, { target: 25, ready: 25, max: 50 }));
  status.report.pools = pools;
  status.history = Array.from({ length: 1440 }, (_, minute) => {
    const changed = minute === 0 ? pools : [pools[minute % 200]];
    const targets = Object.fromEntries(changed.map(({ id }) => [id, 20 + (minute % 11)]));
    return { atMs: Date.now() - (1440 - minute) * 60_000, targets };
  });
  await statusStore(access).write(status, version, Date.now() + 10_000);
}

try {
  for (const name of ["spillway", "spillway-holds"])
    await plane.create({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  const created_at = new Date().toISOString();
  const deliver = (action, id) =>
    timed("/webhooks/ci", { method: "POST", ...githubDelivery(action, { id, created_at }) });
  const figures = {};
  for (const action of ["queued", "completed"]) {
    figures[`500 ${action} jobs at once`] = summary(
      await Promise.all(Array.from({ length: 500 }, (_, id) => deliver(action, id))),
    );
  }
  figures["One queued job"] = summary(await repeat(21, (index) => deliver("queued", 500 + index)));
  await saveBusyCluster(access);
  await growStatus();
  for (const path of ["/", "/status", "/metrics"]) {
    figures[`GET ${path}`] = summary(await repeat(21, () => timed(path, { headers: bearer(TOKEN) })));
  }
  console.table(figures);
} finally {
  await plane.stop();
}
