import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";
import type { Client } from "./client.ts";
import {
  type ClusterRecord,
  clusterRecord,
  type ComputeFlavor,
  computeFlavor,
  type KubeFlavor,
  kubeFlavor,
  type NodeHead,
  nodeHead,
  type PoolHead,
  poolHead,
  type Quota,
  quotaRecord,
} from "./records.ts";

/** Every authenticated call that we make, with the IAM action that it needs. */
export class Api {
  readonly #client: Client;
  readonly #project: string;
  readonly #kube: string;

  constructor(client: Client, { projectId, clusterId }: OvhcloudConfig) {
    this.#client = client;
    this.#project = `/cloud/project/${encodeURIComponent(projectId)}`;
    this.#kube = `${this.#project}/kube/${encodeURIComponent(clusterId)}`;
  }

  cluster(deadlineMs: number): Promise<ClusterRecord> {
    return this.#client.get(this.#kube, "kube/get", clusterRecord, deadlineMs);
  }

  pools(deadlineMs: number): Promise<PoolHead[]> {
    return this.#client.list(`${this.#kube}/nodepool`, "kube/nodepool/get", poolHead, deadlineMs);
  }

  pool(id: string, deadlineMs: number): Promise<PoolHead> {
    return this.#client.get(this.#poolPath(id), "kube/nodepool/get", poolHead, deadlineMs);
  }

  nodes(deadlineMs: number): Promise<NodeHead[]> {
    return this.#client.list(`${this.#kube}/node`, "kube/node/get", nodeHead, deadlineMs);
  }

  nodesOf(id: string, deadlineMs: number): Promise<NodeHead[]> {
    return this.#client.list(`${this.#poolPath(id)}/nodes`, "kube/nodepool/nodes/get", nodeHead, deadlineMs);
  }

  kubeFlavors(deadlineMs: number): Promise<KubeFlavor[]> {
    return this.#client.list(`${this.#kube}/flavors`, "kube/flavors/get", kubeFlavor, deadlineMs);
  }

  computeFlavors(region: string, deadlineMs: number): Promise<ComputeFlavor[]> {
    const path = `${this.#project}/flavor?region=${encodeURIComponent(region)}`;
    return this.#client.list(path, "flavor/get", computeFlavor, deadlineMs);
  }

  async quota(region: string, deadlineMs: number): Promise<Quota> {
    const path = `${this.#project}/region/${encodeURIComponent(region)}/quota`;
    return (await this.#client.get(path, "region/quota/get", quotaRecord, deadlineMs)).instance;
  }

  /** The update is partial, so the user's bounds and flags stay as they are. */
  resize(id: string, desiredNodes: number, nodeIds: readonly string[], deadlineMs: number): Promise<void> {
    const body = nodeIds.length > 0 ? { desiredNodes, nodesToRemove: nodeIds } : { desiredNodes };
    const path = this.#poolPath(id);
    return this.#client.write({ method: "PUT", path, action: "kube/nodepool/edit", body }, deadlineMs);
  }

  deleteNode(id: string, deadlineMs: number): Promise<void> {
    const path = `${this.#kube}/node/${encodeURIComponent(id)}`;
    return this.#client.write({ method: "DELETE", path, action: "kube/node/delete" }, deadlineMs);
  }

  createPool(body: object, deadlineMs: number): Promise<void> {
    const path = `${this.#kube}/nodepool`;
    return this.#client.write({ method: "POST", path, action: "kube/nodepool/create", body }, deadlineMs);
  }

  deletePool(id: string, deadlineMs: number): Promise<void> {
    const path = this.#poolPath(id);
    return this.#client.write({ method: "DELETE", path, action: "kube/nodepool/delete" }, deadlineMs);
  }

  #poolPath(id: string): string {
    return `${this.#kube}/nodepool/${encodeURIComponent(id)}`;
  }
}
