import { MINUTE_MS, SECOND_MS } from "../../lib/model/duration.ts";
import { isCloudCall, isCloudWrite, isStateWrite } from "../../lib/simulation/faults.ts";
import { World } from "../../lib/simulation/world.ts";
import { bindAsTaintLands } from "./races.ts";
import type { Safeguard } from "./safeguards.ts";

/** For each safeguard, a run in which nothing else stands in the way of harm. They assert nothing: the checker judges. */
export const TRAPS: Record<Safeguard, () => Promise<void>> = {
  /** A function freezes just after its commit, and thaws when the pod is long gone. */
  async lease() {
    const world = new World();
    world.addPool("workers", { kind: "ovhcloud" });
    world.addPod("report", { cpu: "3" });
    world.faults.freezeAtNext((call, body) => isStateWrite(call, body) && body.includes("intended"), 100 * SECOND_MS);
    await world.runUntil(() => world.state?.lease);
    world.cluster.remove("Pod", "default/report");
    // Other passes would finish the saved resize themselves.
    world.functions.stop();
    await world.runFor(3 * MINUTE_MS);
  },

  /** A function dies just after its resize, and that cloud then goes silent while another has room. */
  async "saved-intent"() {
    const world = new World();
    const first = world.addPool("first", { kind: "ovhcloud", bootMs: 3 * MINUTE_MS, config: { priority: 10 } });
    world.addPool("second");
    world.addPod("report", { cpu: "3" });
    world.faults.killAtNext(isCloudWrite);
    await world.runUntil(() => first.target === 1);
    world.faults.fail((call) => isCloudCall(call) && !call.url.pathname.startsWith("/apis/"));
    await world.runFor(2 * MINUTE_MS);
  },

  /** An instance that was given up on joins and takes a pod, while the commit of its removal is slow to answer. */
  async "node-re-read"() {
    const world = new World({ config: { scaleUp: { provisionTimeout: "1m" } } });
    const pool = world.addPool("workers", { max: 1, bootMs: 65 * SECOND_MS });
    world.addPod("report", { cpu: "3" });
    const isRemovalCommit = (body: string) => body.includes("never-registered") && body.includes("intended");
    world.faults.inject(
      (call, body) => isStateWrite(call, body) && isRemovalCommit(body),
      { kind: "slow", ms: 9000 },
      1,
    );
    await world.runUntil(() => world.state?.pools[pool.id]?.write?.reason === "never-registered", 2 * MINUTE_MS);
    await world.runFor(MINUTE_MS);
  },

  /** The scheduler binds a pod to an empty node just as its drain begins. */
  async "pod-re-read"() {
    const world = new World({ config: { scaleDown: { unneededTime: "1m", delayAfterAdd: "0s" } } });
    world.addPool("workers", { size: 1 });
    world.faults.add((call) => void bindAsTaintLands(world, call));
    await world.runUntil(() => world.pods().length > 0);
    await world.runFor(MINUTE_MS);
  },

  async "limit-check"() {
    const world = new World({ config: { limits: { nodes: 2 } } });
    world.addPool("workers");
    world.addWorkload("web", { replicas: 3, cpu: "3" });
    await world.runFor(MINUTE_MS);
  },
};
