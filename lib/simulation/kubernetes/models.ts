import type { DaemonSet as KubeDaemonSet } from "kubernetes-types/apps/v1.d.ts";
import type { Node as KubeNode, Pod as KubePod } from "kubernetes-types/core/v1.d.ts";
import type { CSINode, StorageClass } from "kubernetes-types/storage/v1.d.ts";
import { toDaemonSet } from "../../kubernetes/objects/daemon-set.ts";
import { toNode } from "../../kubernetes/objects/node.ts";
import { PodReader } from "../../kubernetes/objects/pod.ts";
import { toAttachLimits, toClaim, toStorageClass, toVolume } from "../../kubernetes/objects/storage.ts";
import type { Node } from "../../model/node.ts";
import type { DaemonSet, Pod } from "../../model/pod.ts";
import type { Surroundings } from "../../scheduling/snapshot.ts";
import { keyOf, type KubeObject, type Stored } from "./object.ts";
import type { ObjectStore } from "./store.ts";

/** The stored objects in the form that the scheduling rules take. Each version of a pod or node is read once. */
export class Models {
  readonly reader = new PodReader();
  readonly #api: ObjectStore;
  readonly #pods = new WeakMap<KubePod, Pod | undefined>();
  readonly #nodes = new WeakMap<KubeNode, Node>();

  constructor(api: ObjectStore) {
    this.#api = api;
  }

  pod(object: KubePod): Pod | undefined {
    if (!this.#pods.has(object)) this.#pods.set(object, this.reader.read(object));
    return this.#pods.get(object);
  }

  node(object: KubeNode): Node {
    const node = this.#nodes.get(object) ?? toNode(object);
    this.#nodes.set(object, node);
    const csiNode = this.#api.get<CSINode>("CSINode", node.name);
    return csiNode ? { ...node, attachLimits: toAttachLimits(csiNode) } : node;
  }

  podsOn(nodeName: string): Pod[] {
    return this.#api.podsOn(nodeName).flatMap((pod) => this.pod(pod) ?? []);
  }

  daemonSets(): DaemonSet[] {
    return this.#api.list<KubeDaemonSet>("DaemonSet").flatMap((set) => toDaemonSet(set, this.reader) ?? []);
  }

  surroundings(): Surroundings {
    const byKey = <Type extends KubeObject, Model>(kind: string, read: (object: Stored<Type>) => Model) =>
      new Map(this.#api.list<Type>(kind).map((object) => [keyOf(object), read(object)]));
    return {
      namespaces: byKey("Namespace", ({ metadata }) => ({
        "kubernetes.io/metadata.name": metadata.name,
        ...metadata.labels,
      })),
      storage: {
        claims: byKey("PersistentVolumeClaim", toClaim),
        volumes: byKey("PersistentVolume", toVolume),
        classes: byKey("StorageClass", (object: StorageClass) => toStorageClass(object)),
      },
    };
  }
}
