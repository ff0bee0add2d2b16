import type { Failure, Instance } from "../../model/pool.ts";
import type { NodeRecord } from "./records.ts";
import { QUOTA_SCOPE } from "./replies.ts";

/** Nodes, pools and clusters share their statuses, except that only a node can be out of stock. */
export function failureIn(status: string, subject: string, stockScope?: string): Failure | undefined {
  const message = `OVHcloud reports ${subject} as ${status}`;
  if (status === "FLAVOR_OUT_OF_STOCK_ERROR") return { kind: "capacity", message, scope: stockScope };
  if (status === "USER_QUOTA_ERROR") {
    return { kind: "quota", message: `${message}. Raise the project's quota in this region.`, scope: QUOTA_SCOPE };
  }
  return status.endsWith("ERROR") ? { kind: "rejected", message } : undefined;
}

/** The node's own id is used, as it is the only one that a node without a machine has. */
export function toInstance(node: NodeRecord, stockScope: string): Instance {
  const known = {
    id: node.id,
    providerIds: node.instanceId ? [`openstack:///${node.instanceId}`] : [],
    nodeName: node.name || undefined,
    createdAtMs: Date.parse(node.createdAt) || undefined,
  };
  if (node.status === "DELETING") return { ...known, state: "leaving" };
  const failure = failureIn(node.status, `node ${node.name || node.id}`, stockScope);
  // A failed launch is removed without a drain. A machine in error may be running pods, so it stays live.
  const neverStarted = !node.instanceId || (!node.deployedAt && failure?.kind !== "rejected");
  if (failure && neverStarted) return { ...known, state: "failed", failure };
  if (node.status === "READY" || node.deployedAt) return { ...known, state: "running" };
  return { ...known, state: "starting", progress: node.instanceId ? node.status : `${node.status}, with no machine` };
}
