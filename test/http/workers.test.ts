import { build } from "esbuild";
import { Miniflare, Response } from "miniflare";
import { expect, onTestFinished, test } from "vitest";
import wrangler from "../../infra/cloudflare/wrangler.json" with { type: "json" };
import { deliver } from "../../lib/simulation/network.ts";
import { aRig, bearer, TOKEN } from "./rig.ts";
import { saveBusyCluster } from "./saved.ts";

/** One app for all requests, with no Node modules. */
const workerFor = ({ access, api }) => `
  import { createApp } from "../../lib/http/app.ts";
  import { KubeClient } from "../../lib/kubernetes/client.ts";
  import { systemClock } from "../../lib/platform/platform.ts";
  const platform = { clock: systemClock, log: console.error };
  const credentials = { fetch: (url, init) => fetch(url, init), headers: ${JSON.stringify(bearer(api.token))} };
  const kube = new KubeClient(platform, { server: "${api.origin}", authorize: async () => credentials });
  export default createApp([{ config: ${JSON.stringify(access.config)}, kube }], platform, { send: async () => {} });`;

test("in workerd, the page and metrics are served, and requests that wait on each other all finish", async () => {
  const rig = aRig();
  await saveBusyCluster(rig.access);
  const stdin = { contents: workerFor(rig), resolveDir: import.meta.dirname };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false });
  const miniflare = new Miniflare({
    cf: false,
    host: "127.0.0.1",
    modules: [{ type: "ESModule", path: "worker.js", contents: outputFiles[0].text }],
    compatibilityDate: wrangler.compatibility_date,
    async outboundService(request) {
      const init = { method: request.method, headers: Object.fromEntries(request.headers), body: await request.text() };
      const { status, body } = deliver([rig.api], rig.clock, request.url, init);
      return new Response(body, { status });
    },
  });
  onTestFinished(() => miniflare.dispose());
  const call = async (path, init = {}) =>
    (await miniflare.dispatchFetch(`http://127.0.0.1${path}`, { headers: bearer(TOKEN), ...init })).text();

  expect(await call("/")).toContain("gpu-spare");
  expect(await call("/metrics")).toContain("spillway_failovers_total 1");

  const put = (_, index) => call(`/holds/${index}`, { method: "PUT", body: '{"pool":"general","nodes":1}' });
  for (const reply of await Promise.all(Array.from({ length: 60 }, put))) expect(reply).toContain('"outcome":"held"');
  expect(JSON.parse(await call("/holds")).holds).toHaveLength(60);
});
