import type { PodOptions } from "../../lib/simulation/kubernetes/manifests.ts";
import type { PoolOptions, Settings } from "../../lib/simulation/stage.ts";
import { World } from "../../lib/simulation/world.ts";

export const REPLACE = { replace: true, unneededTime: "2m", delayAfterAdd: "2m" };

interface Options extends Pick<Settings, "scaleDown" | "limits"> {
  kind?: PoolOptions["kind"];
  startMs?: number;
  dear?: PoolOptions;
  cheap?: PoolOptions;
  web?: PodOptions;
}

/** One large node with two pods, which would fit on a node of half the price. */
export function aDearNode({ kind, startMs, scaleDown, limits, ...options }: Options = {}) {
  const world = new World({ startMs, config: { limits, scaleDown: { ...REPLACE, ...scaleDown } } });
  const dear = world.addPool("dear", { kind, size: 1, cpu: 8, config: { price: 1 }, ...options.dear });
  const cheap = world.addPool("cheap", { kind, config: { price: 0.5 }, ...options.cheap });
  world.addWorkload("web", { cpu: "1500m", replicas: 2, ...options.web });
  return { world, dear, cheap };
}

/** Two nodes whose pods fit on two cheaper ones only if they are sorted by kind. */
export function aMixedPair({ kind, scaleDown, stopsInMs }: Options & Pick<PodOptions, "stopsInMs"> = {}) {
  const world = new World({ config: { scaleDown: { ...REPLACE, ...scaleDown } } });
  const old = world.addPool("old", { kind, size: 2, cpu: 8, memoryGi: 40, config: { price: 1 } });
  const compute = world.addPool("compute", { kind, cpu: 8, memoryGi: 20, max: 1, config: { price: 0.8 } });
  const memory = world.addPool("memory", { kind, cpu: 4, memoryGi: 64, max: 1, config: { price: 0.8 } });
  world.addWorkload("cruncher", { cpu: "1750m", memory: "2Gi", replicas: 4, stopsInMs });
  world.addWorkload("cache", { cpu: "800m", memory: "12Gi", replicas: 4, stopsInMs });
  for (const app of ["cruncher", "cache"]) world.addBudget(app, { maxUnavailable: 2 });
  return { world, old, compute, memory };
}

/** Each as the pool and its new target. */
export const raises = (world: World) =>
  world.resizes().flatMap(({ pool, from, to }) => (to > from ? `${pool} ${to}` : []));

export const untilPhase = (world: World, phase: string) =>
  world.runUntil(() => world.state?.consolidation?.phase === phase);
