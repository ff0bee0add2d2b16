import type { Labels } from "../../model/selector.ts";
import type { DumpObject } from "./objects.ts";

/** What selectors look at, and the rest as text, which takes far less memory than objects do. */
export interface Stored {
  labels: Labels;
  fields: Readonly<Record<string, string>>;
  json: string;
}

export interface Collection {
  apiVersion: string;
  kind: string;
  /** As in API paths, such as `storageclasses`. */
  plural: string;
  /** By `namespace/name`. */
  objects: Map<string, Stored>;
}

/** The fields of any kind that we look at ourselves. */
type Parts = DumpObject & {
  spec?: { nodeName?: string; volumeName?: string; replicas?: number; volumes?: { persistentVolumeClaim?: object }[] };
  status?: { phase?: string; conditions?: { lastTransitionTime?: string; lastHeartbeatTime?: string }[] };
};

const pluralOf = (kind: string): string =>
  kind
    .toLowerCase()
    .replace(/([^aeiou])y$/, "$1ie")
    .replace(/s$/, "se") + "s";

/** The objects of a dump. One that appears twice counts as it last appears. */
export class Dump {
  readonly file: string;
  readonly collections = new Map<string, Collection>();
  /** The latest time that it mentions, which stands for when it was taken. */
  latestMs = 0;
  /** For each kind, an object that shows that the cluster has some. */
  readonly #witnesses = new Map<string, string>([["Pod", "a plan starts from pods"]]);

  constructor(file: string) {
    this.file = file;
  }

  add(object: DumpObject): void {
    const { apiVersion, kind, metadata, spec, status } = object as Parts;
    const key = `${metadata.namespace ?? ""}/${metadata.name}`;
    metadata.uid ??= `${kind}/${key}`;
    const id = `${apiVersion}/${pluralOf(kind)}`;
    const collection = this.collections.get(id) ?? { apiVersion, kind, plural: pluralOf(kind), objects: new Map() };
    this.collections.set(id, collection);
    const fields = {
      "metadata.name": metadata.name,
      "metadata.namespace": metadata.namespace ?? "",
      "spec.nodeName": spec?.nodeName ?? "",
      "status.phase": status?.phase ?? "",
    };
    // Copied, since a parser's strings are slices that would keep the whole file's text alive.
    const [ownKey, ownFields, labels] = JSON.parse(JSON.stringify([key, fields, metadata.labels ?? {}]));
    collection.objects.set(ownKey, { fields: ownFields, labels, json: JSON.stringify(object) });

    const conditions = Array.isArray(status?.conditions) ? status.conditions : [];
    const times = conditions.flatMap((condition) => [condition?.lastTransitionTime, condition?.lastHeartbeatTime]);
    this.latestMs = Math.max(
      this.latestMs,
      ...[metadata.creationTimestamp, ...times].map((time) => Date.parse(time ?? "") || 0),
    );
    for (const needed of kindsNeededBy(object)) {
      if (!this.#witnesses.has(needed)) this.#witnesses.set(needed, `${kind} ${key.replace(/^\//, "")} refers to one`);
    }
  }

  has(kind: string): boolean {
    return [...this.collections.values()].some((collection) => collection.kind === kind);
  }

  /** A kind that was left out looks like one with no objects, unless another object gives it away. */
  missingKinds(): { kind: string; plural: string; because: string }[] {
    return [...this.#witnesses]
      .filter(([kind]) => !this.has(kind))
      .map(([kind, because]) => ({ kind, plural: pluralOf(kind), because }));
  }
}

function kindsNeededBy({ kind, metadata, spec }: Parts): string[] {
  const isOwnedBy = (owner: string): boolean => metadata.ownerReferences?.some(({ kind }) => kind === owner) ?? false;
  const needs = {
    Node: kind === "Pod" && spec?.nodeName,
    DaemonSet: kind === "Pod" && isOwnedBy("DaemonSet"),
    PersistentVolumeClaim: kind === "Pod" && spec?.volumes?.some((volume) => volume.persistentVolumeClaim),
    PersistentVolume: kind === "PersistentVolumeClaim" && spec?.volumeName,
    StorageClass: kind === "PersistentVolumeClaim" && !spec?.volumeName && Object(spec).storageClassName,
    Machine: kind === "Node" && Object.keys(metadata.annotations ?? {}).some((name) => name.endsWith(".io/machine")),
    MachineSet: kind === "Machine" && isOwnedBy("MachineSet"),
    MachineDeployment: kind === "MachineSet" && isOwnedBy("MachineDeployment"),
    MachinePool: kind === "Machine" && isOwnedBy("MachinePool"),
  };
  return Object.entries(needs).flatMap(([needed, evidence]) => (evidence ? [needed] : []));
}
