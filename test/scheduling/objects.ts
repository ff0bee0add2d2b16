import { toNode } from "../../lib/kubernetes/objects/node.ts";
import { PodReader } from "../../lib/kubernetes/objects/pod.ts";
import type { Node } from "../../lib/model/node.ts";
import type { Pod } from "../../lib/model/pod.ts";
import { NO_STORAGE } from "../../lib/model/storage.ts";
import { Snapshot, type Surroundings } from "../../lib/scheduling/snapshot.ts";

const reader = new PodReader();
let made = 0;

export function aNode(name: string, labels: Record<string, string> = {}, fields: Partial<Node> = {}): Node {
  const allocatable = { cpu: "4", memory: "8Gi", pods: "110" };
  return { ...toNode({ metadata: { name, labels: { host: name, ...labels } }, status: { allocatable } }), ...fields };
}

/** `requests` and `ports` go to its one container, and all else that is not metadata to its spec. */
export function aPod({ name, namespace, labels, deletionTimestamp, requests, ports, ...spec }: any = {}): Pod {
  name ??= `pod-${made++}`;
  return reader.read({
    metadata: { uid: name, name, namespace, labels, deletionTimestamp },
    spec: { containers: [{ name: "main", resources: { requests }, ports }], ...spec },
  })!;
}

export function required(kind: "podAffinity" | "podAntiAffinity", ...terms: object[]) {
  return { affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
}

export function term(topologyKey: string, matchLabels: object, fields: object = {}) {
  return { topologyKey, labelSelector: { matchLabels }, ...fields };
}

export function spreadOver(topologyKey: string, matchLabels: object, fields: object = {}) {
  return { ...term(topologyKey, matchLabels), maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", ...fields };
}

/** A snapshot that is addressed by node name. */
export function aCluster(nodes: Node[], surroundings: Partial<Surroundings> = {}) {
  const snapshot = new Snapshot({ storage: NO_STORAGE, namespaces: new Map(), ...surroundings });
  for (const node of nodes) snapshot.addNode(node);
  const host = (name: string) => snapshot.hosts.get(name)!;
  return {
    snapshot,
    host,
    put: (pod: Pod, ...names: string[]) => names.forEach((name) => snapshot.place(pod, host(name))),
    why: (pod: Pod, name: string) => snapshot.misfit(pod, host(name)),
    takers: (pod: Pod) => [...snapshot.hosts.keys()].filter((name) => !snapshot.misfit(pod, host(name))).sort(),
  };
}
