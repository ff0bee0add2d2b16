// The clusters that the fixtures were saved from. Uids follow the order of creation, so add to a scene only at its end.
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { World } from "../../lib/simulation/world.ts";

const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "true" };
const scaleDown = { unneededTime: "2m", delayAfterAdd: "0s" };

export function aBusyCluster(startMs?: number) {
  const world = new World({ startMs, scheduled: false, config: { scaleDown } });
  const general = world.addPool("general", { size: 2 });
  world.addPool("paused", { size: 1, cpu: 2, taints: [{ key: "batch", effect: "NoSchedule" }] });
  const scarce = world.addPool("scarce", { cpu: 8, stock: 0, config: { priority: 10 } });
  const slow = world.addPool("slow", { cpu: 8, bootMs: 6 * MINUTE_MS });
  for (const nodeName of ["general-0", "general-1"]) world.addPod(`on-${nodeName}`, { nodeName, annotations });
  world.addPod("report", { cpu: 6 });
  return { world, general, scarce, slow };
}

export function aDearCluster(startMs?: number) {
  const world = new World({ startMs, scheduled: false, config: { scaleDown: { ...scaleDown, replace: true } } });
  world.addPool("dear", { size: 1, cpu: 8, config: { price: 1 } });
  const cheap = world.addPool("cheap", { config: { price: 0.5 } });
  world.addPod("web", { cpu: 3, nodeName: "dear-0", annotations });
  return { world, cheap };
}
