import type { Node, Pod, Taint } from "kubernetes-types/core/v1.d.ts";
import { MINUTE_MS, parseDuration } from "../../model/duration.ts";
import { HOSTNAME_LABEL } from "../../model/node.ts";
import { GPU_RESOURCES } from "../../model/quantity.ts";
import type { Registration } from "../cloud.ts";
import { isReady } from "./eviction.ts";
import { keyOf, type Stored, timestamp } from "./object.ts";
import { type Change, hasFinished, type ObjectStore } from "./store.ts";

/** Annotations, holding durations, that say how a simulated pod behaves. */
export const STARTS_IN = "simulation.spillway.dev/starts-in";
export const STOPS_IN = "simulation.spillway.dev/stops-in";

const NOT_READY: Taint = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };
const UNREACHABLE = "node.kubernetes.io/unreachable";
const UNREACHABLE_TOLERATED_MS = 5 * MINUTE_MS;

/** How a node starts. Times run from its registration. */
export interface Startup {
  readyAfterMs?: number;
  /** Until then it offers no GPU, as while its driver installs. */
  gpuAfterMs?: number;
  /** A taint that it registers with and that something on it lifts. */
  taint?: { key: string; liftedAfterMs: number };
}

/** Every node's kubelet, and what the control plane does about nodes that fail or go. */
export class Kubelets {
  readonly #api: ObjectStore;
  readonly #starting = new Map<string, number>();

  constructor(api: ObjectStore) {
    this.#api = api;
    api.on<Pod>("Pod", (change) => this.#onPod(change));
    api.on<Node>("Node", ({ type, object }) => {
      if (type !== "DELETED") return;
      for (const pod of api.podsOn(object.metadata.name)) api.remove("Pod", keyOf(pod));
    });
  }

  /** Whether any step of its start-up is still to come. */
  isStarting(name: string): boolean {
    return (this.#starting.get(name) ?? 0) > 0;
  }

  /** `ageMs` backdates a node that was there before the scenario began. */
  register(node: Registration, { readyAfterMs = 0, gpuAfterMs = 0, taint }: Startup = {}, ageMs = 0): void {
    const { name, capacity, allocatable } = node;
    if (readyAfterMs > 0) this.#startStep(name, readyAfterMs, () => this.setReady(name, true));
    if (gpuAfterMs > 0) {
      this.#startStep(name, gpuAfterMs, () => this.#api.patch("Node", name, { status: { capacity, allocatable } }));
    }
    if (taint) this.#startStep(name, taint.liftedAfterMs, () => this.untaint(name, taint.key));
    const offered = (amounts: Record<string, string>): Record<string, string> =>
      Object.fromEntries(Object.entries(amounts).filter(([key]) => gpuAfterMs === 0 || !GPU_RESOURCES.includes(key)));
    const since = timestamp(this.#api.clock.now() - ageMs);
    const taints = [...node.taints];
    if (readyAfterMs > 0) taints.push(NOT_READY);
    if (taint) taints.push({ key: taint.key, effect: "NoSchedule" });
    this.#api.create<Node>({
      kind: "Node",
      metadata: {
        name,
        creationTimestamp: since,
        labels: { [HOSTNAME_LABEL]: name, ...node.labels },
        annotations: node.annotations,
      },
      spec: { providerID: node.providerId, taints: taints.length > 0 ? taints : undefined },
      status: {
        capacity: offered(capacity),
        allocatable: offered(allocatable),
        conditions: [{ type: "Ready", status: readyAfterMs > 0 ? "False" : "True", lastTransitionTime: since }],
      },
    });
  }

  /** An unready node's pods turn unready, are deleted after five minutes, and cannot finish stopping. */
  setReady(name: string, ready: boolean): void {
    const api = this.#api;
    const node = api.require<Node>("Node", name);
    if (isReady(node) === ready) return;
    const taints = (node.spec?.taints ?? []).filter(({ key }) => key !== NOT_READY.key && key !== UNREACHABLE);
    if (!ready) taints.push({ key: UNREACHABLE, effect: "NoSchedule" }, { key: UNREACHABLE, effect: "NoExecute" });
    const since = timestamp(api.clock.now());
    const conditions = [{ type: "Ready", status: ready ? "True" : "Unknown", lastTransitionTime: since }];
    api.patch("Node", name, { spec: { taints: taints.length > 0 ? taints : null }, status: { conditions } });
    for (const pod of api.podsOn(name)) {
      if (ready) this.#drive(pod);
      else if (pod.status?.phase === "Running") this.#setRunning(pod, false);
    }
    if (ready) return;
    api.clock.after(UNREACHABLE_TOLERATED_MS, () => {
      if (api.get<Node>("Node", name)?.status?.conditions !== conditions) return;
      for (const pod of api.podsOn(name)) if (!isDaemonPod(pod)) api.terminate("Pod", keyOf(pod));
    });
  }

  taint(name: string, taint: Taint): void {
    const others = this.#api.require<Node>("Node", name).spec?.taints?.filter(({ key }) => key !== taint.key) ?? [];
    this.#api.patch("Node", name, { spec: { taints: [...others, taint] } });
  }

  untaint(name: string, key: string): void {
    const taints = this.#api.require<Node>("Node", name).spec?.taints?.filter((taint) => taint.key !== key);
    this.#api.patch("Node", name, { spec: { taints: taints?.length ? taints : null } });
  }

  #startStep(name: string, afterMs: number, step: () => void): void {
    this.#starting.set(name, (this.#starting.get(name) ?? 0) + 1);
    this.#api.clock.after(afterMs, () => {
      this.#starting.set(name, (this.#starting.get(name) ?? 1) - 1);
      if (this.#api.get("Node", name)) step();
    });
  }

  #onPod({ type, object, previous }: Change<Pod>): void {
    if (type === "DELETED" || !object.spec?.nodeName) return;
    const isNewHere = !previous?.spec?.nodeName;
    if (isNewHere || object.metadata.deletionTimestamp !== previous.metadata.deletionTimestamp) this.#drive(object);
  }

  /** Starts or stops the pod, whichever is due. */
  #drive({ metadata }: Stored<Pod>): void {
    const api = this.#api;
    const stops = metadata.deletionTimestamp !== undefined;
    const takesMs = parseDuration(metadata.annotations?.[stops ? STOPS_IN : STARTS_IN] ?? "") ?? 1000;
    const graceMs = stops ? (metadata.deletionGracePeriodSeconds ?? 0) * 1000 : Infinity;
    api.clock.after(Math.min(takesMs, graceMs), () => {
      const pod = api.get<Pod>("Pod", keyOf({ metadata }));
      if (pod?.metadata.uid !== metadata.uid || !isReady(api.get<Node>("Node", pod.spec?.nodeName ?? "") ?? {})) return;
      if (stops) api.remove("Pod", keyOf(pod));
      else if (!pod.metadata.deletionTimestamp && !hasFinished(pod)) this.#setRunning(pod, true);
    });
  }

  #setRunning(pod: Stored<Pod>, ready: boolean): void {
    const conditions = [
      { type: "PodScheduled", status: "True" },
      { type: "Ready", status: ready ? "True" : "False" },
    ];
    this.#api.patch("Pod", keyOf(pod), { status: { phase: "Running", conditions } });
  }
}

export function isDaemonPod({ metadata }: Pod): boolean {
  return metadata?.ownerReferences?.[0]?.kind === "DaemonSet";
}
