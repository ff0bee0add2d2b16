import { createHmac } from "node:crypto";
import { parseConfig } from "../../lib/config/load.ts";
import { readHolds } from "../../lib/holds/active.ts";
import { createApp } from "../../lib/http/app.ts";
import { KubeClient } from "../../lib/kubernetes/client.ts";
import { PodReader } from "../../lib/kubernetes/objects/pod.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";
import { KubernetesApi } from "../../lib/simulation/kubernetes/api.ts";
import { deliver, respond, simulatedPlatform } from "../../lib/simulation/network.ts";

export const TOKEN = "made-up-token-for-writing";
export const READ_TOKEN = "made-up-token-for-reading";
export const SECRET = "made-up-webhook-secret";
export const RUNNER = { pods: 1, pod: { namespace: "ci", requests: { cpu: 2 }, labels: { app: "runner" } } };

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
export const configOf = (settings, role?) =>
  parseConfig(JSON.stringify(settings), { file: "test.json", env: {}, role });

/** The HTTP function on a simulated API server that answers at once. Time passes only through `clock.run`. */
export function aRig(settings: any = {}, { namespaces = ["spillway", "spillway-holds"] } = {}) {
  const clock = new VirtualClock();
  const api = new KubernetesApi(clock);
  for (const name of namespaces) api.create({ kind: "Namespace", metadata: { name } });
  const calls: string[] = [];
  const logs: any[] = [];
  const wakes: any[] = [];
  const hooks = { before: async (_method) => {}, after: (_method) => {} };
  const fetch = async (url, init) => {
    await hooks.before(init.method);
    calls.push(`${init.method} ${new URL(url).pathname}`);
    const reply = deliver([api], clock, url, init);
    hooks.after(init.method);
    return respond(reply, init.signal);
  };
  const platform = simulatedPlatform(fetch, clock, { log: (entry) => logs.push(entry) });
  const kube = new KubeClient(platform, {
    server: api.origin,
    authorize: async () => ({ fetch, headers: bearer(api.token) }),
  });
  const whole = { ...settings, http: { token: TOKEN, readToken: READ_TOKEN, ...settings.http } };
  const access = { config: configOf(whole), kube };
  const queue = { send: async (wake) => void wakes.push(wake) };
  const newApp = () => createApp([access], platform, queue);
  const app = newApp();
  const send = async (method, path, body?, headers = bearer(TOKEN) as any, to = app) => {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await to.request(path, { method, headers, body: text });
    return { status: response.status, body: (await response.json()) as any };
  };
  const soon = () => clock.now() + 10_000;
  // As the planner sees them: without the `http` section.
  const holds = () => readHolds({ config: configOf(whole, "reconcile"), kube }, new PodReader(), soon());
  const iso = (offsetMs = 0) => new Date(clock.now() + offsetMs).toISOString();
  return { clock, api, calls, logs, wakes, hooks, platform, access, queue, app, newApp, send, soon, holds, iso };
}

export function aSource(type, settings = {}) {
  return aRig({ http: { webhooks: { hook: { type, secret: SECRET, hold: RUNNER, ...settings } } } });
}

export const hexHmac = (text, secret = SECRET) => createHmac("sha256", secret).update(text).digest("hex");

/** A `workflow_job` delivery, signed as GitHub signs it. */
export function githubDelivery(action, job) {
  const workflow_job = { id: 1, status: action, labels: ["self-hosted"], started_at: job.created_at, ...job };
  const body = JSON.stringify({ action, workflow_job, repository: { name: "café" } }, null, 2);
  return { body, headers: { "x-github-event": "workflow_job", "x-hub-signature-256": `sha256=${hexHmac(body)}` } };
}
