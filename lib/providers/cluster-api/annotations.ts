import { parseDuration } from "../../model/duration.ts";
import type { Pool, PoolTuning } from "../../model/pool.ts";
import type { Labels } from "../../model/selector.ts";

/** Whether the min and max annotations make the pool ours, and within which bounds. */
export function readOptIn(annotations: Labels, group: string): Pick<Pool, "optedIn" | "bounds" | "barred"> {
  const minKey = `${group}/cluster-api-autoscaler-node-group-min-size`;
  const maxKey = `${group}/cluster-api-autoscaler-node-group-max-size`;
  const textOf = (key: string): string => annotations[key]?.trim() ?? "0";
  const misconfigured = (detail: string) => ({ optedIn: true, barred: { reason: "misconfigured" as const, detail } });

  const bad = [minKey, maxKey].find((key) => !/^\+?\d{1,9}$/.test(textOf(key)));
  if (bad) return misconfigured(`Its annotation ${bad} is "${textOf(bad)}"; make it a whole number, 0 or more`);
  const [min, max] = [Number(textOf(minKey)), Number(textOf(maxKey))];
  if (min > max)
    return misconfigured(`Its minimum of ${min} is above its maximum of ${max}; raise annotation ${maxKey}`);
  if (max > 0) return { optedIn: true, bounds: { min, max } };
  return {
    optedIn: false,
    barred: { reason: "not-ours", detail: `To scale it, set annotations ${minKey} and ${maxKey}` },
  };
}

/** Cluster Autoscaler's per-pool options. As there, a bad value is ignored. */
export function readTuning(annotations: Labels, group: string): PoolTuning {
  const option = (name: string): string => annotations[`${group}/autoscaling-options-${name}`]?.trim() ?? "";
  const within = (value: number | undefined, most: number) =>
    value !== undefined && value >= 0 && value <= most ? value : undefined;
  const duration = (name: string) => within(parseDuration(option(name)), Infinity);
  const fraction = (name: string) => within(Number(option(name) || NaN), 1);
  const tuning: PoolTuning = {
    provisionTimeoutMs: duration("maxnodeprovisiontime"),
    startupTimeoutMs: duration("maxnodestartuptime"),
    unneededTimeMs: duration("scaledownunneededtime"),
    unreadyTimeMs: duration("scaledownunreadytime"),
    utilizationThreshold: fraction("scaledownutilizationthreshold"),
    gpuUtilizationThreshold: fraction("scaledowngpuutilizationthreshold"),
  };
  return Object.fromEntries(Object.entries(tuning).filter(([, value]) => value !== undefined));
}
