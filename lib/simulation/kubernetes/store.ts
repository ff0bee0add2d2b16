import type { ConfigMap, Pod } from "kubernetes-types/core/v1.d.ts";
import { MIB } from "../../model/quantity.ts";
import type { Clock } from "../../platform/platform.ts";
import { apiVersionOf, BUILT_IN_KINDS, type Kind } from "./kinds.ts";
import { ApiError, isSame, keyOf, type KubeObject, mergePatch, type Stored, timestamp } from "./object.ts";

export interface Change<Type = KubeObject> {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: Stored<Type>;
  previous?: Stored<Type>;
  /** The wire call that made it, such as `patch nodes` or `create pods/eviction`; absent for a direct one. */
  call?: string;
}

/**
 * The API server's objects, as controllers and tests reach them: no token, no delay, and `status` is writable.
 * A kind is named as in `Pod`, and an object by its key, `namespace/name` or `name`.
 */
export class ObjectStore {
  readonly clock: Clock;
  readonly kinds: Kind[] = [];
  /** The resourceVersion of the latest write. */
  revision = 0;
  protected call: string | undefined;
  readonly #objects = new Map<string, Map<string, Stored>>();
  readonly #podsByNode = new Map<string, Map<string, Stored<Pod>>>();
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #untold: Change[] = [];

  constructor(clock: Clock) {
    this.clock = clock;
    for (const kind of BUILT_IN_KINDS) this.defineKind(kind);
  }

  /** A kind that is defined in several versions serves the same objects in each. */
  defineKind(kind: Kind): void {
    this.kinds.push(kind);
    if (!this.#objects.has(kind.kind)) this.#objects.set(kind.kind, new Map());
  }

  /** Listeners are told at once, and in the order of the writes even when they write themselves. */
  onChange(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** `onChange` for one kind. */
  on<Type = KubeObject>(kind: string, listener: (change: Change<Type>) => void): () => void {
    return this.onChange((change) => change.object.kind === kind && listener(change as Change<Type>));
  }

  get<Type = KubeObject>(kind: string, key: string): Stored<Type> | undefined {
    return this.#all(kind).get(key) as Stored<Type> | undefined;
  }

  require<Type = KubeObject>(kind: string, key: string): Stored<Type> {
    const object = this.get<Type>(kind, key);
    if (!object) throw new ApiError(404, "NotFound", `${kind} "${key}" not found`);
    return object;
  }

  /** Oldest first. */
  list<Type = KubeObject>(kind: string, namespace?: string): Stored<Type>[] {
    const all = [...this.#all(kind).values()] as Stored<Type>[];
    return namespace ? all.filter(({ metadata }) => metadata.namespace === namespace) : all;
  }

  /** The empty name gives the pods that have no node. */
  podsOn(nodeName: string): Stored<Pod>[] {
    return [...(this.#podsByNode.get(nodeName)?.values() ?? [])];
  }

  create<Type extends KubeObject>(object: Type): Stored<Type> {
    const kind = this.kinds.find((candidate) => candidate.kind === object.kind);
    if (!kind) throw new ApiError(404, "NotFound", `The kind ${object.kind} is not defined`);
    const serial = (this.revision + 1).toString(36).padStart(5, "0");
    const { name, generateName, namespace = "default" } = object.metadata ?? {};
    if (!name && !generateName) throw new ApiError(422, "Invalid", "metadata.name: Required value");
    if (kind.namespaced && !this.get("Namespace", namespace)) {
      throw new ApiError(404, "NotFound", `namespaces "${namespace}" not found`, { kind: "namespaces" });
    }
    const metadata = {
      creationTimestamp: timestamp(this.clock.now()),
      ...object.metadata,
      name: name ?? `${generateName}${serial}`,
      namespace: kind.namespaced ? namespace : undefined,
      uid: `00000000-0000-4000-8000-${`${this.revision + 1}`.padStart(12, "0")}`,
      generation: 1,
    };
    if (this.get(kind.kind, keyOf({ metadata }))) {
      throw new ApiError(409, "AlreadyExists", `${kind.plural} "${metadata.name}" already exists`);
    }
    return this.#commit("ADDED", { apiVersion: apiVersionOf(kind), ...object, metadata }) as Stored<Type>;
  }

  /** A JSON merge patch, conditional if it names a `resourceVersion` or a `uid`. */
  patch<Type = KubeObject>(kind: string, key: string, patch: object): Stored<Type> {
    const previous = this.require(kind, key);
    const next = mergePatch(previous, patch) as KubeObject;
    return (next === previous ? previous : this.replace(previous, next)) as Stored<Type>;
  }

  /** Deletes at once, whatever its finalizers or grace period. One that is gone already is no error. */
  remove(kind: string, key: string): void {
    const previous = this.get(kind, key);
    if (previous) this.#commit("DELETED", previous, previous);
  }

  /** Deletes as a client does: a pod on a node waits for its kubelet, and anything waits for its finalizers. */
  terminate(kind: string, key: string, graceSeconds?: number): void {
    const object = this.require<Pod>(kind, key);
    const runs = kind === "Pod" && object.spec?.nodeName && !hasFinished(object);
    const seconds = runs ? (graceSeconds ?? object.spec?.terminationGracePeriodSeconds ?? 30) : 0;
    if (seconds === 0 && !object.metadata.finalizers?.length) return this.remove(kind, key);
    if (object.metadata.deletionTimestamp) return;
    const deletionTimestamp = timestamp(this.clock.now() + seconds * 1000);
    this.patch(kind, key, { metadata: { deletionTimestamp, deletionGracePeriodSeconds: seconds } });
  }

  protected replace(previous: Stored, next: KubeObject): Stored {
    checkPreconditions(previous, next.metadata);
    const { name, namespace, uid, creationTimestamp, generation = 1 } = previous.metadata;
    const metadata = { ...next.metadata, name, namespace, uid, creationTimestamp };
    metadata.generation = generation + (isSame(previous.spec, next.spec) ? 0 : 1);
    const isReleased = metadata.deletionGracePeriodSeconds === 0 && !metadata.finalizers?.length;
    const object = { ...next, apiVersion: previous.apiVersion, kind: previous.kind, metadata };
    return this.#commit(isReleased ? "DELETED" : "MODIFIED", object, previous);
  }

  #all(kind: string): Map<string, Stored> {
    const all = this.#objects.get(kind);
    if (!all) throw new ApiError(404, "NotFound", `The kind ${kind} is not defined`);
    return all;
  }

  #commit(type: Change["type"], draft: KubeObject, previous?: Stored): Stored {
    if (draft.kind === "ConfigMap") checkSize(draft);
    const object = { ...draft, metadata: { ...draft.metadata, resourceVersion: `${++this.revision}` } } as Stored;
    const key = keyOf(object);
    if (type === "DELETED") this.#all(object.kind).delete(key);
    else this.#all(object.kind).set(key, object);
    if (object.kind === "Pod") this.#index(key, { type, object, previous } as Change<Pod>);
    this.#tell({ type, object, previous, call: this.call });
    return object;
  }

  #index(key: string, { type, object, previous }: Change<Pod>): void {
    if (previous) this.#podsByNode.get(previous.spec?.nodeName ?? "")?.delete(key);
    if (type === "DELETED") return;
    const nodeName = object.spec?.nodeName ?? "";
    this.#podsByNode.set(nodeName, (this.#podsByNode.get(nodeName) ?? new Map()).set(key, object));
  }

  #tell(change: Change): void {
    if (this.#untold.push(change) > 1) return;
    // What listeners write is their own doing, not the caller's.
    const { call } = this;
    this.call = undefined;
    try {
      for (const next of this.#untold) for (const listener of this.#listeners) listener(next);
    } finally {
      this.#untold.length = 0;
      this.call = call;
    }
  }
}

export function hasFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

export function checkPreconditions(object: Stored, expected: { uid?: string; resourceVersion?: string } = {}): void {
  for (const field of ["uid", "resourceVersion"] as const) {
    if (!expected[field] || expected[field] === object.metadata[field]) continue;
    const message = `Operation cannot be fulfilled on ${object.kind} "${object.metadata.name}": its ${field} has changed`;
    throw new ApiError(409, "Conflict", message);
  }
}

function checkSize({ data = {} }: Pick<ConfigMap, "data" | "metadata">): void {
  const bytes = Object.values(data).reduce((sum, value) => sum + Buffer.byteLength(value), 0);
  if (bytes > MIB) throw new ApiError(422, "Invalid", `ConfigMap is invalid: may not be more than ${MIB} bytes`);
}
