import type { DaemonSet as KubeDaemonSet } from "kubernetes-types/apps/v1.d.ts";
import type { Namespace, Pod as KubePod } from "kubernetes-types/core/v1.d.ts";
import type {
  CSIDriver,
  CSINode,
  CSIStorageCapacity,
  StorageClass as KubeStorageClass,
  VolumeAttachment,
} from "kubernetes-types/storage/v1.d.ts";
import type { Node } from "../model/node.ts";
import type { DaemonSet, DisruptionBudget, Pod } from "../model/pod.ts";
import type { Resources } from "../model/quantity.ts";
import type { Labels } from "../model/selector.ts";
import { NO_STORAGE, type Storage, type StorageClass } from "../model/storage.ts";
import type { KubeClient, Query } from "./client.ts";
import { toBudget } from "./objects/budget.ts";
import { toDaemonSet } from "./objects/daemon-set.ts";
import { toNode } from "./objects/node.ts";
import { PodReader } from "./objects/pod.ts";
import { toAttachLimits, toClaim, toStorageClass, toVolume } from "./objects/storage.ts";

const STORAGE_API = "/apis/storage.k8s.io/v1";
const UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed";

/** Reads the cluster into the model, a page at a time. Every call asks afresh, and throws if it cannot read it all. */
export class ClusterReader {
  readonly pods: PodReader;
  readonly #kube: KubeClient;
  readonly #deadlineMs: number;

  constructor(kube: KubeClient, deadlineMs: number, pods = new PodReader()) {
    this.pods = pods;
    this.#kube = kube;
    this.#deadlineMs = deadlineMs;
  }

  unscheduledPods(): Promise<Pod[]> {
    return this.recentPodsOn("");
  }

  /** May be a moment behind, so no removal may rest on it. */
  recentPodsOn(nodeName: string): Promise<Pod[]> {
    const query = { fieldSelector: `spec.nodeName=${nodeName},${UNFINISHED}` };
    return this.#kube.listCached("/api/v1/pods", query, (pod: KubePod) => this.pods.read(pod), this.#deadlineMs);
  }

  podsOn(nodeName: string): Promise<Pod[]> {
    return this.#pods(`spec.nodeName=${nodeName},${UNFINISHED}`);
  }

  allPods(): Promise<Pod[]> {
    return this.#pods(UNFINISHED);
  }

  nodes(): Promise<Node[]> {
    return this.#list("/api/v1/nodes", toNode);
  }

  daemonSets(): Promise<DaemonSet[]> {
    return this.#list("/apis/apps/v1/daemonsets", (daemonSet: KubeDaemonSet) => toDaemonSet(daemonSet, this.pods));
  }

  budgets(): Promise<DisruptionBudget[]> {
    return this.#list("/apis/policy/v1/poddisruptionbudgets", toBudget);
  }

  async namespaces(): Promise<Map<string, Labels>> {
    const toEntry = ({ metadata }: Namespace): [string, Labels] => [metadata?.name ?? "", metadata?.labels ?? {}];
    return new Map(await this.#list("/api/v1/namespaces", toEntry));
  }

  /** By node name. */
  async attachLimits(): Promise<Map<string, Resources>> {
    const toEntry = (node: CSINode): [string, Resources] => [node.metadata?.name ?? "", toAttachLimits(node)];
    return new Map(await this.#list(`${STORAGE_API}/csinodes`, toEntry));
  }

  async storage(): Promise<Storage> {
    // Claims come first, so that the volume of a claim that is bound meanwhile is never missed.
    const claims = await this.#list("/api/v1/persistentvolumeclaims", toClaim);
    if (claims.length === 0) return NO_STORAGE;
    const [volumes, classes, attachments] = await Promise.all([
      this.#list("/api/v1/persistentvolumes", toVolume),
      this.#storageClasses(),
      this.#attachments(),
    ]);
    return {
      claims: new Map(claims.map((claim) => [`${claim.namespace}/${claim.name}`, claim])),
      volumes: new Map(volumes.map((volume) => [volume.name, volume])),
      classes: new Map(classes.map((storageClass) => [storageClass.name, storageClass])),
      attachments,
    };
  }

  async #storageClasses(): Promise<StorageClass[]> {
    const publishers = await this.#list(`${STORAGE_API}/csidrivers`, ({ metadata, spec }: CSIDriver) =>
      spec.storageCapacity ? metadata?.name : undefined,
    );
    const capacities =
      publishers.length === 0
        ? []
        : await this.#list(`${STORAGE_API}/csistoragecapacities`, (capacity: CSIStorageCapacity) => ({
            ...capacity,
            metadata: undefined,
          }));
    return this.#list(`${STORAGE_API}/storageclasses`, (storageClass: KubeStorageClass) =>
      toStorageClass(storageClass, publishers.includes(storageClass.provisioner) ? capacities : undefined),
    );
  }

  async #attachments(): Promise<Map<string, string[]>> {
    const specs = await this.#list(`${STORAGE_API}/volumeattachments`, ({ spec }: VolumeAttachment) => spec);
    const byNode = new Map<string, string[]>();
    for (const { nodeName, source } of specs) {
      if (!source.persistentVolumeName) continue;
      byNode.set(nodeName, [...(byNode.get(nodeName) ?? []), source.persistentVolumeName]);
    }
    return byNode;
  }

  #pods(fieldSelector: string): Promise<Pod[]> {
    return this.#list("/api/v1/pods", (pod: KubePod) => this.pods.read(pod), { fieldSelector });
  }

  #list<Item, Kept>(resource: string, compact: (item: Item) => Kept | undefined, query: Query = {}): Promise<Kept[]> {
    return this.#kube.list(resource, query, compact, this.#deadlineMs);
  }
}
