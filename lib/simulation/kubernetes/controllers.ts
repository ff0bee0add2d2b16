import type { DaemonSet, ReplicaSet } from "kubernetes-types/apps/v1.d.ts";
import type { Node, Pod, PodTemplateSpec } from "kubernetes-types/core/v1.d.ts";
import type { PodDisruptionBudget } from "kubernetes-types/policy/v1.d.ts";
import type { Clock } from "../../platform/platform.ts";
import { daemonsFor } from "../../scheduling/daemons.ts";
import { isReady } from "./eviction.ts";
import type { Models } from "./models.ts";
import { keyOf, type Stored } from "./object.ts";
import { selects } from "./selectors.ts";
import { hasFinished, type ObjectStore } from "./store.ts";

const REACTION_MS = 20;

/** Returns a trigger. However often it is pulled, `work` runs once, shortly after; so idle time costs nothing. */
export function coalesce(clock: Clock, work: () => void): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    clock.after(REACTION_MS, () => {
      isDue = false;
      work();
    });
  };
}

function isActive(pod: Stored<Pod>): boolean {
  return !pod.metadata.deletionTimestamp && !hasFinished(pod);
}

function ownerUid(pod: Pod): string | undefined {
  return pod.metadata?.ownerReferences?.[0]?.uid;
}

function createPod(api: ObjectStore, owner: Stored, template: PodTemplateSpec = {}): void {
  const { apiVersion, kind, metadata } = owner;
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  api.create<Pod>({
    kind: "Pod",
    metadata: {
      ...template.metadata,
      namespace: metadata.namespace,
      generateName: `${metadata.name}-`,
      ownerReferences,
    },
    spec: template.spec,
    status: { phase: "Pending" },
  });
}

/** Calls `sync` for each owner of that kind which changed or lost a pod, and deletes the pods of one that is gone. */
function control<Owner>(api: ObjectStore, kind: string, sync: (owner: Stored<Owner>, pods: Stored<Pod>[]) => void) {
  const due = new Set<string>();
  const podsOf = ({ metadata }: Stored): Stored<Pod>[] =>
    api.list<Pod>("Pod", metadata.namespace).filter((pod) => ownerUid(pod) === metadata.uid);
  const trigger = coalesce(api.clock, () => {
    const owners = api.list<Owner>(kind).filter(({ metadata }) => due.has(metadata.uid));
    due.clear();
    for (const owner of owners) sync(owner, podsOf(owner));
  });
  const touch = (uid: string): void => {
    due.add(uid);
    trigger();
  };
  api.on(kind, ({ type, object }) => {
    if (type !== "DELETED") return touch(object.metadata.uid);
    for (const pod of podsOf(object)) api.terminate("Pod", keyOf(pod));
  });
  api.on<Pod>("Pod", ({ type, object }) => {
    const owner = object.metadata.ownerReferences?.[0];
    if (owner?.kind === kind && (type === "DELETED" || !isActive(object))) touch(owner.uid);
  });
  return touch;
}

export function runReplicaSets(api: ObjectStore): void {
  control<ReplicaSet>(api, "ReplicaSet", (set, pods) => {
    const replicas = set.spec?.replicas ?? 1;
    // The real controller gives up unscheduled pods first, then unready ones, then the newest.
    const worth = (pod: Pod): number => Number(Boolean(pod.spec?.nodeName)) + Number(isReady(pod));
    const active = pods.filter(isActive).sort((one, other) => worth(other) - worth(one));
    for (const pod of active.slice(replicas)) api.terminate("Pod", keyOf(pod));
    for (let count = active.length; count < replicas; count++) createPod(api, set, set.spec?.template);
  });
}

export function runDaemonSets(api: ObjectStore, models: Models): void {
  const touch = control<DaemonSet>(api, "DaemonSet", (set, pods) => {
    const { metadata, spec = { containers: [] } } = set.spec?.template ?? {};
    const model = models.daemonSets().filter(({ uid }) => uid === set.metadata.uid);
    const served = new Set(pods.map((pod) => pod.spec?.nodeName));
    for (const node of api.list<Node>("Node")) {
      const nodeName = node.metadata.name;
      const [due] = served.has(nodeName) ? [] : daemonsFor(models.node(node), model);
      const tolerations = due?.pod.shape.tolerations.slice();
      if (due) createPod(api, set, { metadata, spec: { ...spec, tolerations, nodeName } });
    }
  });
  api.on("Node", () => {
    for (const { metadata } of api.list("DaemonSet")) touch(metadata.uid);
  });
}

export function runBudgets(api: ObjectStore): void {
  const budgets = (): Stored<PodDisruptionBudget>[] => api.list<PodDisruptionBudget>("PodDisruptionBudget");
  const trigger = coalesce(api.clock, () => {
    for (const budget of budgets()) api.patch(budget.kind, keyOf(budget), { status: statusOf(api, budget) });
  });
  api.onChange(({ object: { kind } }) => {
    if (["Pod", "ReplicaSet", "PodDisruptionBudget"].includes(kind) && budgets().length > 0) trigger();
  });
}

function statusOf(api: ObjectStore, { metadata, spec = {} }: Stored<PodDisruptionBudget>): object {
  const pods = api.list<Pod>("Pod", metadata.namespace).filter((pod) => selects(spec.selector, pod));
  const owners = new Set(pods.map(ownerUid));
  const sets = api.list<ReplicaSet>("ReplicaSet").filter((set) => owners.has(set.metadata.uid));
  const expectedPods = sets.length > 0 ? sets.reduce((sum, set) => sum + (set.spec?.replicas ?? 1), 0) : pods.length;
  const toCount = (value: string | number): number =>
    typeof value === "number" ? value : Math.ceil((parseFloat(value) * expectedPods) / 100);
  const desiredHealthy =
    spec.maxUnavailable === undefined
      ? toCount(spec.minAvailable ?? 0)
      : Math.max(0, expectedPods - toCount(spec.maxUnavailable));
  const currentHealthy = pods.filter((pod) => isActive(pod) && isReady(pod)).length;
  const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
  return { observedGeneration: metadata.generation, expectedPods, desiredHealthy, currentHealthy, disruptionsAllowed };
}
