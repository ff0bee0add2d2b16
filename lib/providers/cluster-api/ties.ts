import type { Node as NodeObject } from "kubernetes-types/core/v1.d.ts";
import { type KubeClient, path } from "../../kubernetes/client.ts";
import { toNode } from "../../kubernetes/objects/node.ts";
import { ClusterReader } from "../../kubernetes/read.ts";
import { hasDrainTaint } from "../../model/node.ts";
import type { Note, PoolReason } from "../../model/reasons.ts";
import { nodeBlocker } from "../../planning/shrink/blockers.ts";
import type { Api } from "./management.ts";
import type { Member } from "./pool.ts";

/**
 * The members that could leave in a marked Machine's place. OpenShift and older releases of Cluster API rank an
 * unhealthy Machine as high as a marked one, and only serving v1beta2 shows that a release is not among those.
 */
export function tiedWithMarks({ groupVersion }: Api, members: readonly Member[]): Member[] {
  if (!groupVersion.endsWith("/v1beta1")) return [];
  return members.filter(({ instance, machine }) => instance.state !== "leaving" && machine?.unhealthy);
}

export function tieNote({ instance }: Member): Note<PoolReason> {
  const detail =
    `Machine ${instance.id} is unhealthy, so this version of its controller could delete it in another's place; ` +
    "mend or delete that Machine";
  return { reason: "cannot-remove-by-name", detail };
}

/**
 * Whether losing the node harms nobody: it runs no workload and can get none. Without this exception, a dead node and
 * a give-back, or two dead nodes, would each wait for the other for ever.
 */
export async function isExpendable(kube: KubeClient, nodeName: string, deadlineMs: number): Promise<boolean> {
  const object = await kube.find<NodeObject>(path`/api/v1/nodes/${nodeName}`, deadlineMs);
  if (!object) return true;
  const node = toNode(object);
  if ((node.ready && !hasDrainTaint(node)) || nodeBlocker(node)) return false;
  const pods = await new ClusterReader(kube, deadlineMs).podsOn(nodeName);
  return pods.every(({ role, deletesAtMs = Infinity }) => role !== "workload" || deletesAtMs <= kube.now());
}
