import { emptyState } from "../../lib/model/state.ts";
import { scanStore, stateStore, statusStore } from "../../lib/reconcile/stores.ts";

const MINUTE = 60_000;

export function aPool(name, settings = {}) {
  const sizes = { target: 0, ready: 0, unfilled: 0, min: 0, max: 20 };
  return {
    id: `ovh/${name}`,
    name,
    kind: "ovhcloud",
    origin: "user",
    priority: 0,
    pricePerHour: 0.5,
    ...sizes,
    ...settings,
  };
}

/** Saves what a pass would after pool `gpu` ran out of stock. `word` goes wherever a cluster or a cloud can put text. */
export async function saveBusyCluster(access, word = "") {
  const now = access.kube.now();
  const ago = (minutes) => now - minutes * MINUTE;
  const backoff = { untilMs: now + 4 * MINUTE, failures: 1, kind: "capacity", message: `No stock in GRA11${word}` };
  const gpu = aPool(`gpu${word}`, { target: 2, ready: 2, pricePerHour: 2, priority: 10, max: 8, backoff });
  const pools = [
    aPool("general", { target: 8, ready: 8, min: 2 }),
    gpu,
    aPool("gpu-spare", { target: 4, ready: 1, unfilled: 3, pricePerHour: 2.5, max: 10 }),
    aPool("theirs", { target: 3, ready: 3, barred: { reason: "not-ours", detail: `No entry matches it${word}` } }),
  ];
  const refusal = { pool: gpu.name, reason: "backoff", detail: `No stock${word}`, retryAtMs: backoff.untilMs };
  const report = {
    nodes: {
      ready: 14,
      unready: 0,
      starting: 1,
      unregistered: 2,
      longUnregistered: 0,
      cpuMillis: 60_500,
      memoryBytes: 2 ** 38,
    },
    healthy: true,
    limits: { cpu: 200_000, memory: 2 ** 40, nodes: word ? 50 : undefined },
    pools,
    unschedulablePods: 6,
    pending: [
      { reason: "no-pool-helps", detail: `Needs 8 GPUs${word}`, pods: [`ml/train${word}`], count: 1, pools: [refusal] },
      { reason: "node-on-its-way", detail: "In gpu-spare", pods: ["ml/infer-0", "ml/infer-1"], count: 5, pools: [] },
    ],
    holds: [
      {
        key: `launch${word}`,
        source: "api",
        asks: `8 nodes of general${word}`,
        unmet: 0,
        expiresAtMs: now + 90 * MINUTE,
      },
    ],
    problems: word ? [{ reason: "misconfigured", detail: word }] : [],
  };
  const history = [
    { atMs: ago(120), targets: { "ovh/general": 3, [gpu.id]: 0, "ovh/gpu-spare": 0 } },
    { atMs: ago(80), targets: { "ovh/general": 8 } },
    { atMs: ago(30), targets: { [gpu.id]: 6 } },
    { atMs: ago(20), targets: { [gpu.id]: 2, "ovh/gpu-spare": 4 } },
  ];
  const state = emptyState();
  Object.assign(state.counters, {
    nodesAdded: 15,
    failedScaleUps: { capacity: 1, quota: 2 },
    failovers: 1,
    failoverSeconds: 0.4,
  });
  state.journal = [
    { atMs: ago(30), kind: "grow", pool: gpu.id, detail: "0 to 6" },
    { atMs: ago(20), kind: "failure", pool: gpu.id, detail: backoff.message },
    { atMs: ago(20), kind: "spill", pool: "ovh/gpu-spare", detail: "0 to 4" },
  ];
  const kept = [{ node: `general-1${word}`, reason: "disruption-budget", detail: `shop/db allows no eviction${word}` }];
  const scan = { scannedAtMs: ago(1), unneededSince: { a: 1 }, keptCounts: { "disruption-budget": 1 }, kept };
  const status: any = { observedAtMs: now - 12_500, finishedAtMs: now - 12_000, report, history };
  const deadlineMs = access.kube.platform.clock.now() + 10_000;
  await statusStore(access).write(status, undefined, deadlineMs);
  await stateStore(access).write(state, undefined, deadlineMs);
  await scanStore(access).write(scan, undefined, deadlineMs);
}
