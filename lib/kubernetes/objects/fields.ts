import type { ObjectMeta, OwnerReference } from "kubernetes-types/meta/v1.d.ts";
import { parseQuantity, type Resources } from "../../model/quantity.ts";

/** Hand-written YAML may hold a number where the API server would send text. */
export type Quantities = Readonly<Record<string, string | number>>;

export function toAmount(quantity: string | number | undefined, resource: string): number {
  return parseQuantity(String(quantity ?? 0), resource) ?? 0;
}

export function toResources(quantities: Quantities | undefined): Resources {
  return Object.fromEntries(Object.entries(quantities ?? {}).map(([name, text]) => [name, toAmount(text, name)]));
}

export function toMs(time: string | null | undefined): number | undefined {
  return time ? Date.parse(time) : undefined;
}

export function controllerOf(metadata: ObjectMeta | undefined): OwnerReference | undefined {
  return metadata?.ownerReferences?.find((owner) => owner.controller);
}

/** Equal records must give equal JSON, whoever wrote them. */
export function sorted<Value>(record: Readonly<Record<string, Value>> | undefined): Record<string, Value> {
  const copy: Record<string, Value> = {};
  if (record) for (const key of Object.keys(record).sort()) copy[key] = record[key] as Value;
  return copy;
}
