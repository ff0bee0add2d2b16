import type { Node as KubeNode, Pod as KubePod } from "kubernetes-types/core/v1.d.ts";
import { type Pod, podName } from "../../model/pod.ts";
import { dependsOnOtherPods, type Host, Snapshot } from "../../scheduling/snapshot.ts";
import { coalesce } from "./controllers.ts";
import type { Models } from "./models.ts";
import { timestamp } from "./object.ts";
import { hasFinished, type ObjectStore } from "./store.ts";

const KINDS_THAT_MAKE_ROOM = new Set(["Node", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode"]);

/** Binds pods as kube-scheduler does by default, without preemption. It provisions no volumes. */
export function runScheduler(api: ObjectStore, models: Models): void {
  const trigger = coalesce(api.clock, () => scheduleAll(api, models));
  api.onChange(({ type, object, previous }) => {
    const podMatters = type !== "MODIFIED" || object.spec !== previous?.spec || hasFinished(object as KubePod);
    if (object.kind === "Pod" ? podMatters : KINDS_THAT_MAKE_ROOM.has(object.kind)) trigger();
  });
}

function scheduleAll(api: ObjectStore, models: Models): void {
  const queue = models
    .podsOn("")
    .filter(({ gated, deletesAtMs }) => !gated && deletesAtMs === undefined)
    .sort((one, other) => other.shape.priority - one.shape.priority || one.uid.localeCompare(other.uid));
  if (queue.length === 0) return;
  const snapshot = new Snapshot(models.surroundings());
  for (const node of api.list<KubeNode>("Node")) {
    const host = snapshot.addNode(models.node(node));
    for (const pod of models.podsOn(node.metadata.name)) snapshot.place(pod, host);
  }
  let refused: { pod: Pod; message: string } | undefined;
  for (const pod of queue) {
    const isAlike = pod.shape === refused?.pod.shape && pod.labels === refused.pod.labels && !dependsOnOtherPods(pod);
    const host = isAlike ? undefined : bestHost(snapshot, pod);
    if (host) {
      snapshot.place(pod, host);
      setVerdict(api, pod, { status: "True" }, { nodeName: host.node.name });
      continue;
    }
    refused = isAlike && refused ? refused : { pod, message: explain(snapshot, pod) };
    const { message } = refused;
    if (pod.unschedulableSinceMs === undefined)
      setVerdict(api, pod, { status: "False", reason: "Unschedulable", message });
  }
}

function bestHost(snapshot: Snapshot, pod: Pod): Host | undefined {
  let best: { host: Host; score: number } | undefined;
  for (const host of snapshot.hosts.values()) {
    if (snapshot.misfit(pod, host)) continue;
    const score = scoreOf(pod, host);
    if (!best || score > best.score) best = { host, score };
  }
  return best?.host;
}

/** The least allocated node wins, unless it would rather be left alone. */
function scoreOf({ shape }: Pod, host: Host): number {
  const { allocatable, taints } = host.node;
  const shareLeft = (name: string): number =>
    (host.free(name) - (shape.requests[name] ?? 0)) / (allocatable[name] || 1);
  return (
    shareLeft("cpu") + shareLeft("memory") - 6 * Number(taints.some(({ effect }) => effect === "PreferNoSchedule"))
  );
}

function explain(snapshot: Snapshot, pod: Pod): string {
  const causes = [...snapshot.hosts.values()].map((host) => {
    const misfit = snapshot.misfit(pod, host);
    const isShunned = misfit?.reason === "pod-anti-affinity" && pod.shape.antiAffinity.length === 0;
    return isShunned ? "node(s) didn't satisfy existing pods anti-affinity rules" : misfit?.detail;
  });
  return `0/${causes.length} nodes are available: ${[...new Set(causes)].slice(0, 5).join(", ")}.`;
}

function setVerdict(api: ObjectStore, pod: Pod, verdict: object, spec?: object): void {
  const conditions = [{ type: "PodScheduled", ...verdict, lastTransitionTime: timestamp(api.clock.now()) }];
  api.patch("Pod", podName(pod), { spec, status: { phase: "Pending", conditions } });
}
