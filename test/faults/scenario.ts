import { HOUR_MS } from "../../lib/model/duration.ts";
import { POOL_KINDS, type PoolKind } from "../../lib/model/pool.ts";
import type { Switches } from "../../lib/simulation/clouds.ts";
import { SWITCHES as CLUSTER_API } from "../../lib/simulation/cluster-api/cloud.ts";
import type { PodOptions } from "../../lib/simulation/kubernetes/manifests.ts";
import { SWITCHES as OCI } from "../../lib/simulation/oci/cloud.ts";
import { SWITCHES as OVHCLOUD } from "../../lib/simulation/ovhcloud/cloud.ts";
import type { PoolOptions, Settings } from "../../lib/simulation/stage.ts";
import { World } from "../../lib/simulation/world.ts";
import type { Dice } from "./dice.ts";

const GPU_TAINT = { key: "nvidia.com/gpu", effect: "NoSchedule" };

/** A small cluster with short timers, so that two or three minutes hold whole cycles of growing, failing and shrinking. */
export function buildWorld(seed: number, dice: Dice, note: (text: string) => void): World {
  const kinds = [dice.pick(POOL_KINDS), dice.pick(POOL_KINDS)].slice(0, dice.between(1, 2));
  const switches = {
    clusterApi: dice.pickEach(CLUSTER_API),
    oci: pickOci(dice, kinds),
    ovhcloud: dice.pickEach(OVHCLOUD),
  };
  const config = pickConfig(dice);
  note(`switches ${JSON.stringify(switches)}`);
  note(`config ${JSON.stringify(config)}`);
  const world = new World({ seed, config, switches });
  world.wire.latencyMs = dice.pick([4, 10, 60]);
  world.cluster.largestPage = dice.pick([Infinity, Infinity, 5]);

  for (const name of ["a", "b", "c"].slice(0, dice.between(1, 3))) {
    const options = { kind: dice.pick(kinds), ...pickPool(dice), ours: name === "a" || dice.chance(0.85) };
    note(`pool ${name} ${JSON.stringify(options)}`);
    world.addPool(name, options);
  }
  if (dice.chance(0.2)) {
    note("pools may be created, and a pod that needs 5 CPUs comes and goes");
    allowNewPools(world);
    world.addPod("large", { cpu: 5 });
    world.clock.after(dice.seconds(5, 30), () => world.cluster.remove("Pod", "default/large"));
  }
  if (dice.chance(0.3)) world.addNode("fixed", { cpu: 2 });
  if (dice.chance(0.3)) world.addDaemonSet("agent", { cpu: "200m", tolerations: [{ operator: "Exists" }] });
  for (const name of ["web", "jobs"].slice(0, dice.between(1, 2))) {
    const options = { replicas: dice.between(0, 4), ...pickPod(dice, world) };
    const hasBudget = dice.chance(0.3);
    note(`workload ${name} ${JSON.stringify(options)}${hasBudget ? " with a budget" : ""}`);
    world.addWorkload(name, options);
    if (hasBudget) world.addBudget(name, { maxUnavailable: 1 });
  }
  return world;
}

function pickOci(dice: Dice, kinds: readonly PoolKind[]): Switches["oci"] {
  const kind = kinds.includes("oke-node-pool") ? "oke-node-pool" : "oci-instance-pool";
  const oci = { ...dice.pickEach(OCI), kind, givesUpAfterMs: 90_000 } as const;
  // Nobody configures pools that they have no right to list.
  const usesBoth = kind === "oke-node-pool" && kinds.includes("oci-instance-pool");
  // No client can safely take back such an OKE order, so the world comes to rest only if OKE fills it in the end.
  const mustFill = kind === "oke-node-pool" && oci.okeShrinkTakes === "oldest";
  return {
    ...oci,
    ...(usesBoth && oci.missingRight === "other-kind" && { missingRight: "none" }),
    ...(mustFill && { givesUpAfterMs: HOUR_MS, retries: oci.retries === "none" ? "quick" : oci.retries }),
  };
}

function allowNewPools(world: World): void {
  const model = world.pools.find(({ kind, spec }) => /^(oci|oke)-/.test(kind) && !spec.gpus);
  const shapes = [{ shape: "VM.Standard.E4.Flex", ocpus: 4, memoryInGBs: 32, max: 3 }];
  world.configure({
    newPools: { maxPools: 1, deleteAfter: "10s" },
    providers: {
      ovhcloud: { newPools: { flavors: ["b3-16", "b3-32"], max: 3 } },
      oci: model ? { newPools: { copyFrom: model.spec.name, shapes } } : {},
    },
  });
}

function pickConfig(dice: Dice): Settings {
  return {
    listen: dice.chance(0.85),
    limits: dice.pick([{}, {}, { nodes: dice.between(2, 6) }, { cpu: dice.between(10, 30) }]),
    scaleUp: { provisionTimeout: "50s", startupTimeout: "50s", initialBackoff: "20s", maxBackoff: "40s" },
    scaleDown: {
      enabled: dice.chance(0.7),
      unneededTime: dice.pick(["30s", "1m", "1m"]),
      unreadyTime: "1m",
      delayAfterAdd: dice.pick(["0s", "0s", "30s"]),
      replace: dice.chance(0.3),
    },
    headroom: dice.chance(0.1) ? [{ pods: dice.between(1, 2), pod: { requests: { cpu: 1 } } }] : [],
  };
}

function pickPool(dice: Dice): PoolOptions {
  const size = dice.between(0, 2);
  const taint = { key: "node.cilium.io/agent-not-ready", liftedAfterMs: dice.seconds(1, 4) };
  const gpu = { gpus: 1, taints: [GPU_TAINT], startup: { gpuAfterMs: dice.seconds(1, 5) } };
  return {
    cpu: dice.pick([4, 4, 8]),
    size,
    min: dice.pick([0, 0, 0, 1]),
    max: dice.between(2, 7),
    zone: dice.between(1, 2),
    labels: { tier: dice.pick(["fast", "slow"]) },
    bootMs: dice.seconds(1, 6),
    failAfterMs: dice.seconds(1, 4),
    // Some pools carry a long timeout of their own, which only their entry overrides.
    config: { priority: dice.pick([0, 0, 10]), price: dice.pick([undefined, 0.05, 0.3]), provisionTimeout: "50s" },
    ...(dice.chance(0.25) && { [dice.pick(["stock", "stock", "quota"])]: size + dice.between(0, 1) }),
    ...dice.pick([{}, {}, {}, {}, { startup: { taint } }, gpu]),
  };
}

export function pickPod(dice: Dice, world: World): PodOptions {
  const { spec } = dice.pick(world.pools);
  return {
    cpu: dice.pick(["1100m", "1600m", "3", "3"]),
    stopsInMs: dice.pick([1000, 1000, 8000]),
    ...(dice.chance(0.2) && { nodeSelector: spec.labels }),
    ...(spec.gpus && { gpus: 1, tolerations: [{ key: GPU_TAINT.key, operator: "Exists" }] }),
  };
}
