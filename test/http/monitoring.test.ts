import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { bandsOf, stepsOf } from "../../lib/http/page/series.ts";
import { aRig, bearer, READ_TOKEN } from "./rig.ts";
import { aPool, saveBusyCluster } from "./saved.ts";

const read = async (rig, path) => (await rig.app.request(path, { headers: bearer(READ_TOKEN) })).text();

async function aBusyRig(word?) {
  const rig = aRig();
  await saveBusyCluster(rig.access, word);
  rig.calls.length = 0;
  return rig;
}

test.each(["/", "/status", "/metrics"])("%s reads three saved objects and nothing else", async (path) => {
  const rig = await aBusyRig();
  expect(await read(rig, path)).toContain("gpu-spare");
  expect(rig.calls.sort()).toEqual(
    ["scan", "state", "status"].map((name) => `GET /api/v1/namespaces/spillway/configmaps/spillway-${name}`),
  );
});

test("metrics give the saved figures in Prometheus' units, and leave out what is unlimited or not ours", async () => {
  const rig = await aBusyRig();
  const text = await read(rig, "/metrics");
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      `spillway_last_pass_timestamp_seconds ${rig.clock.now() / 1000 - 12}`,
      "spillway_last_pass_duration_seconds 0.5",
      'cluster_autoscaler_nodes_count{state="notStarted"} 1',
      "cluster_autoscaler_cluster_cpu_current_cores 60.5",
      'cluster_autoscaler_cpu_limits_cores{direction="maximum"} 200',
      'cluster_autoscaler_failed_scale_ups_total{reason="cloudProviderError"} 3',
      'cluster_autoscaler_node_groups_count{node_group_type="autoscaled"} 3',
      'cluster_autoscaler_node_group_backoff_status{node_group="ovh/gpu",pool="gpu",reason="capacity"} 1',
      'spillway_failed_scale_ups_total{kind="denied"} 0',
      'spillway_pool_hourly_cost{node_group="ovh/gpu-spare",pool="gpu-spare"} 10',
      "spillway_failover_seconds_total 0.4",
    ]),
  );
  expect(text).not.toMatch(/max_nodes_count|theirs/);
});

test("every metric that the alert rules or the manual name is served", async () => {
  const text = await read(await aBusyRig("!"), "/metrics");
  const named = ["infra/prometheus/alerts.yaml", "docs/monitoring.md"].flatMap(
    (file) => readFileSync(file, "utf8").match(/\b(spillway|cluster_autoscaler)_[a-z_]+/g) ?? [],
  );
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((name) => !text.includes(`# TYPE ${name} `))).toEqual([]);
});

test("before the first pass, the page says so and the metrics let an alert fire", async () => {
  const rig = aRig();
  expect(await read(rig, "/")).toContain("No pass has finished yet");
  expect(await read(rig, "/metrics")).toContain("\nspillway_last_pass_timestamp_seconds 0\n");
});

test("the page warns of a stale pass, and shows the rest when one saved object is damaged", async () => {
  const rig = await aBusyRig();
  expect(await read(rig, "/")).not.toContain("No pass has finished");
  rig.api.patch("ConfigMap", "spillway/spillway-scan", { data: { json: "{" } });
  await rig.clock.run(20 * 60_000);
  const page = await read(rig, "/");
  for (const text of ["No pass has finished for 20m", "could not be read:</b> scan", "gpu-spare"])
    expect(page).toContain(text);
});

test("the chart carries sizes forward into its range, and gathers small pools in one band", () => {
  const pools = Array.from({ length: 9 }, (_, index) => aPool(`p${index}`));
  const history = [
    { atMs: 0, targets: Object.fromEntries(pools.map(({ id }, index) => [id, index < 2 ? 1 : 10])) },
    { atMs: 10, targets: { "ovh/p2": 20 } },
    { atMs: 30, targets: { "ovh/p0": 4 } },
  ];
  const status: any = { history, report: { pools } };
  const bands = bandsOf(status);
  expect(bands.map(({ label }) => label)).toEqual(["p2", "p3", "p4", "p5", "p6", "p7", "p8", "2 more"]);
  expect(stepsOf(status, bands, 20)).toEqual([
    { atMs: 20, tops: [20, 30, 40, 50, 60, 70, 80, 82] },
    { atMs: 30, tops: [20, 30, 40, 50, 60, 70, 80, 85] },
  ]);
});
