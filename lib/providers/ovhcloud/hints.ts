import type { Hint, Pool } from "../../model/pool.ts";
import type { Api } from "./api.ts";
import type { Facts } from "./facts.ts";
import { flavorNameOf } from "./pools.ts";
import type { ComputeFlavor, KubeFlavor, Quota } from "./records.ts";
import { QUOTA_SCOPE } from "./replies.ts";

export async function readHints(
  { api, facts }: { api: Api; facts: Facts },
  pools: readonly Pool[],
  deadlineMs: number,
): Promise<Map<string, Hint>> {
  const hints = new Map<string, Hint>();
  if (pools.length === 0) return hints;
  const region = facts.readRegion(deadlineMs);
  const [kubeFlavors, computeFlavors, quota] = await Promise.all([
    api.kubeFlavors(deadlineMs).catch(() => undefined),
    region.then((name) => api.computeFlavors(name, deadlineMs)).catch(() => undefined),
    region.then((name) => api.quota(name, deadlineMs)).catch(() => undefined),
  ]);
  for (const pool of pools) {
    const flavorName = flavorNameOf(pool);
    const kube = kubeFlavors?.find(({ name }) => name === flavorName);
    const compute = computeFlavors?.find(({ name }) => name === flavorName);
    if (!kube && !compute) continue;
    hints.set(pool.id, {
      outOfStock: kube?.state === "unavailable" || compute?.available === false,
      quotas: kube && quota ? sharedQuotas(kube, quota) : flavorQuota(compute),
    });
  }
  return hints;
}

function sharedQuotas(flavor: KubeFlavor, quota: Quota): Hint["quotas"] {
  const kinds = [
    { name: "instances", max: quota.maxInstances, used: quota.usedInstances, perNode: 1 },
    { name: "cores", max: quota.maxCores, used: quota.usedCores, perNode: flavor.vCPUs },
    { name: "ram-mb", max: quota.maxRam, used: quota.usedRAM, perNode: flavor.ram * 1000 },
  ];
  return kinds
    .filter(({ max }) => max >= 0)
    .map(({ name, max, used, perNode }) => ({
      key: `${QUOTA_SCOPE}/${name}`,
      available: Math.max(0, max - used),
      perNode,
    }));
}

/** Second best: it does not show that other flavors draw on the same quota. */
function flavorQuota(flavor: ComputeFlavor | undefined): Hint["quotas"] {
  if (!flavor || flavor.quota < 0) return [];
  return [{ key: `${QUOTA_SCOPE}/${flavor.name}`, available: flavor.quota, perNode: 1 }];
}
