import type { Node } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { GIB, type Resources } from "../../model/quantity.ts";
import { daemonsFor } from "../../scheduling/daemons.ts";
import { refusal } from "../../scheduling/node-rules.ts";
import { dependsOnOtherPods } from "../../scheduling/snapshot.ts";
import type { SimulatedPool } from "../cloud.ts";
import type { Ledger } from "./ledger.ts";

const OKE_GPU_TAINT = { key: "nvidia.com/gpu", value: "present", effect: "NoSchedule" };

/** A node, real or ordered, and what is certainly free on it. */
export interface Room {
  node: Node;
  free: Resources;
}

/** `tenants` may lack DaemonSet pods that are still to come; those are added. */
export function roomOn(node: Node, tenants: readonly Pod[], ledger: Ledger): Room {
  const present = new Set(tenants.map(({ controller }) => controller?.uid));
  const coming = daemonsFor(node, ledger.scene.cluster.models.daemonSets()).filter(({ uid }) => !present.has(uid));
  const free = { ...node.allocatable };
  for (const pod of [...tenants, ...coming.map((set) => set.pod)]) {
    for (const [name, amount] of Object.entries(needsOf(pod))) free[name] = (free[name] ?? 0) - amount;
  }
  return { node, free };
}

/** The pool's next node: like its others, or else what is left of its spec after the most that any cloud reserves. */
export function nextNodeOf(pool: SimulatedPool, ledger: Ledger): Node {
  const { cpu, memoryGi, gpus = 0, labels = {} } = pool.spec;
  const taints = [...(pool.spec.taints ?? [])];
  const okeTaintsIt = pool.kind === "oke-node-pool" && gpus > 0 && !taints.some(({ key }) => key === OKE_GPU_TAINT.key);
  if (okeTaintsIt) taints.push(OKE_GPU_TAINT);
  const sample = ledger.arrived(pool).find((node) => ledger.isEstablished(node));
  const allocatable = sample
    ? ledger.scene.cluster.models.node(sample).allocatable
    : { cpu: cpu * 900 - 100, memory: (memoryGi * 0.85 - 2) * GIB, pods: 25, "nvidia.com/gpu": gpus };
  const times = { createdAtMs: 0, readyChangedAtMs: 0 };
  const states = { ready: true, cordoned: false, deleting: false };
  return { uid: "", name: "", labels, annotations: {}, taints, capacity: {}, allocatable, ...times, ...states };
}

/** False only when the pod certainly cannot run in the pool. */
export function mayFit({ shape }: Pod, pool: SimulatedPool, ledger: Ledger): boolean {
  const { cpu, memoryGi, gpus = 0, labels = {} } = pool.spec;
  const capacity = { cpu: cpu * 1000, memory: memoryGi * GIB, "nvidia.com/gpu": gpus };
  // Clouds add labels of their own, so only a label that some spec gives can be known to be missing.
  const isDeclared = (key: string): boolean => ledger.scene.pools.some(({ spec }) => spec.labels?.[key] !== undefined);
  return (
    Object.entries(capacity).every(([name, amount]) => (shape.requests[name] ?? 0) <= amount) &&
    Object.entries(shape.nodeSelector).every(([key, value]) => labels[key] === value || !isDeclared(key)) &&
    !refusal({ ...shape, nodeSelector: {}, nodeAffinity: undefined }, nextNodeOf(pool, ledger))
  );
}

/**
 * Whether the pod gets a place in these rooms however badly all of `pods`, itself included, are packed. Each room
 * that could take it is charged the fewest rivals that could spoil it; for like pods that is the exact answer.
 */
export function isCertainOfRoom(pod: Pod, pods: readonly Pod[], rooms: readonly Room[]): boolean {
  if (dependsOnOtherPods(pod) || pod.shape.hostPorts.length > 0 || pod.shape.unmodelled) return false;
  const open = rooms.filter((room) => takes(room, pod));
  // `free` is the least that a room has had lately, so a rival may have found more.
  const rivals = pods.filter((other) => open.some(({ node }) => takes({ node, free: node.allocatable }, other)));
  const needs = Object.entries(needsOf(pod)).filter(([, amount]) => amount > 0);
  const largest = needs.map(([name]) => rivals.reduce((most, other) => Math.max(most, needsOf(other)[name] ?? 0), 1));
  const spoilers = open.map(({ free }) =>
    Math.min(
      ...needs.map(([name, amount], index) => Math.floor(((free[name] ?? 0) - amount) / (largest[index] ?? 1)) + 1),
    ),
  );
  return open.length > 0 && spoilers.reduce((sum, count) => sum + count, 0) >= rivals.length;
}

function takes({ node, free }: Room, pod: Pod): boolean {
  const fits = Object.entries(needsOf(pod)).every(([name, amount]) => amount === 0 || amount <= (free[name] ?? 0));
  return fits && !refusal(pod.shape, node);
}

function needsOf({ shape }: Pod): Resources {
  return { ...shape.requests, pods: 1 };
}
