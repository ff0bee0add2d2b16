import type { Node, Taint } from "../model/node.ts";
import type { Pod, PodShape, Toleration } from "../model/pod.ts";
import type { MisfitReason, Note } from "../model/reasons.ts";
import type { Storage } from "../model/storage.ts";
import { mountsOf } from "./claims.ts";
import { type Host, HostState } from "./host.ts";
import { entry } from "./maps.ts";
import { matchesNodeTerms } from "./selectors.ts";
import { bindClaims, NOTHING_ASSUMED } from "./volume-binding.ts";

type Misfit = Note<MisfitReason>;

const CORDON: Taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };
const CORDONED: Misfit = { reason: "cordoned", detail: "The node is cordoned" };
const NOT_SELECTED: Misfit = { reason: "node-selector", detail: "The node does not match its selector or affinity" };
const TOO_MANY_PODS: Misfit = { reason: "too-many-pods", detail: "Too many pods" };

const taintNotes = new WeakMap<Taint, Misfit>();
const shortageNotes = new Map<string, Misfit>();

/** Why the pod would not fit even if it were the only pod in the cluster. */
export function misfitOnNode(pod: Pod, node: Node, { storage }: { storage: Storage }): Misfit | undefined {
  const misfit = refusal(pod.shape, node) ?? shortage(pod.shape, new HostState(node));
  if (misfit || pod.shape.claims.length === 0) return misfit;
  const { all, problem } = mountsOf(pod, storage);
  return problem ?? bindClaims(all, node, storage, NOTHING_ASSUMED);
}

/** Says what is wrong with the pod's claims, if no node could help. */
export function volumeProblem(pod: Pod, storage: Storage): string | undefined {
  return pod.shape.claims.length === 0 ? undefined : mountsOf(pod, storage).problem?.detail;
}

/** Cordon, taints and selectors. */
export function refusal(shape: PodShape, node: Node): Misfit | undefined {
  if (node.cordoned && !tolerates(shape.tolerations, CORDON)) return CORDONED;
  const taint = untoleratedTaint(shape, node);
  if (taint) return entry(taintNotes, taint, taintNote);
  return selectsNode(shape, node) ? undefined : NOT_SELECTED;
}

/** A resource that the pod does not ask for is not looked at, even where it is overcommitted. */
export function shortage({ requests }: PodShape, host: Host): Misfit | undefined {
  if (host.freePods < 1) return TOO_MANY_PODS;
  for (const resource in requests) {
    const amount = requests[resource] ?? 0;
    if (amount > 0 && amount > host.free(resource)) return entry(shortageNotes, resource, shortageNote);
  }
  return undefined;
}

export function selectsNode({ nodeSelector, nodeAffinity }: PodShape, { labels, name }: Node): boolean {
  for (const key in nodeSelector) if (labels[key] !== nodeSelector[key]) return false;
  return !nodeAffinity || matchesNodeTerms(nodeAffinity, labels, name);
}

export function untoleratedTaint({ tolerations }: PodShape, { taints }: Node): Taint | undefined {
  for (const taint of taints) {
    if (taint.effect !== "PreferNoSchedule" && !tolerates(tolerations, taint)) return taint;
  }
  return undefined;
}

function tolerates(tolerations: readonly Toleration[], taint: Taint): boolean {
  for (const { key, operator, value, effect } of tolerations) {
    if ((effect && effect !== taint.effect) || (key && key !== taint.key)) continue;
    if (operator === "Exists") return true;
    if ((!operator || operator === "Equal") && (value ?? "") === (taint.value ?? "")) return true;
  }
  return false;
}

function taintNote({ key, value, effect }: Taint): Misfit {
  return { reason: "untolerated-taint", detail: `Untolerated taint ${key}${value ? `=${value}` : ""}:${effect}` };
}

function shortageNote(resource: string): Misfit {
  return { reason: "insufficient-resources", detail: `Insufficient ${resource}` };
}
