import type { ObjectMeta } from "kubernetes-types/meta/v1.d.ts";

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: ObjectMeta;
  spec?: unknown;
  status?: unknown;
}

/** An object as the server holds it. It is never changed in place: a write makes a new one. */
export type Stored<Type = KubeObject> = Type & {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { name: string; uid: string; resourceVersion: string; creationTimestamp: string };
};

/** A refusal, which the wire turns into a `Status`. */
export class ApiError extends Error {
  readonly code: number;
  readonly reason: string;
  readonly details: object | undefined;

  constructor(code: number, reason: string, message: string, details?: object) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.details = details;
  }

  toJSON(): object {
    const { code, reason, message, details } = this;
    return { kind: "Status", apiVersion: "v1", status: "Failure", message, reason, details, code };
  }
}

/** `namespace/name`, or the name alone for an object that has no namespace. */
export function keyOf({ metadata }: KubeObject): string {
  return metadata?.namespace ? `${metadata.namespace}/${metadata.name}` : (metadata?.name ?? "");
}

/** Kubernetes keeps whole seconds, which matters to anything that compares two of its times. */
export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** RFC 7386. What the patch leaves as it was stays the same object, so a write that changes nothing can be told. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (Array.isArray(patch)) return isSame(target, patch) ? target : patch;
  if (!isMap(patch)) return patch;
  const before = isMap(target) ? target : {};
  const after = { ...before };
  let changed = before !== target;
  for (const [name, value] of Object.entries(patch)) {
    if (value === undefined) continue;
    if (value === null) delete after[name];
    else after[name] = mergePatch(before[name], value);
    changed ||= after[name] !== before[name];
  }
  return changed ? after : target;
}

export function isSame(one: unknown, other: unknown): boolean {
  return one === other || JSON.stringify(one) === JSON.stringify(other);
}

const texts = new WeakMap<Stored, string>();

/** Its JSON, under the version that was asked for; the fields are not converted. */
export function textOf(object: Stored, apiVersion: string): string {
  if (object.apiVersion !== apiVersion) return JSON.stringify({ ...object, apiVersion });
  let text = texts.get(object);
  if (text === undefined) texts.set(object, (text = JSON.stringify(object)));
  return text;
}
