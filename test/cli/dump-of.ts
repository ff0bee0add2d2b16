import { apiVersionOf } from "../../lib/simulation/kubernetes/kinds.ts";

/** A world's objects, as `kubectl get -A -o json` would list them. */
export function dumpOf({ cluster }, keeps = (_kind) => true) {
  const kinds = [...new Map(cluster.kinds.toReversed().map((kind) => [kind.kind, kind])).values()];
  const items = kinds
    .filter(({ kind }) => keeps(kind))
    .flatMap((kind) => cluster.list(kind.kind).map((object) => ({ ...object, apiVersion: apiVersionOf(kind) })));
  return JSON.parse(JSON.stringify({ apiVersion: "v1", items, kind: "List" }));
}
