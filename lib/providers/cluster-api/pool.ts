import type { Instance, Pool } from "../../model/pool.ts";
import type { Note, PoolReason } from "../../model/reasons.ts";
import { readOptIn, readTuning } from "./annotations.ts";
import { launchFailure } from "./failure.ts";
import { isMarkedByOthers, type Machine } from "./machine.ts";
import type { Api } from "./management.ts";
import {
  CLUSTER_API,
  type ClusterObject,
  conditionsOf,
  OPENSHIFT,
  type Scalable,
  type ScalableKind,
} from "./objects.ts";
import { buildOf, definitionOf, type NextNode } from "./template.ts";
import { tiedWithMarks, tieNote } from "./ties.ts";

/** A scalable object and its Cluster: all that growing needs. */
export interface Head {
  api: Api;
  kind: ScalableKind;
  object: Scalable;
  cluster?: ClusterObject;
}

/** With its own MachineSets and Machines. */
export interface Group extends Head {
  sets: readonly Scalable[];
  machines: readonly Machine[];
}

/** An instance, and its Machine unless it is of a MachinePool that has none. */
export interface Member {
  instance: Instance;
  machine?: Machine;
}

export function idOf({ api, kind, object }: Head): string {
  return `${kind}/${api.namespace}/${object.metadata.name}`;
}

export function targetOf({ object }: Head): number {
  return object.spec?.replicas ?? 0;
}

export function toPool(group: Group, nextNode: NextNode): Pool {
  const { api, object } = group;
  const members = membersOf(group);
  const scope = scopeOf(group);
  return {
    id: idOf(group),
    name: object.metadata.name,
    kind: "cluster-api",
    origin: "user",
    target: targetOf(group),
    instances: instancesOf(api, members),
    ...standingOf(group),
    shrinkBarred: rolloutOf(group) ?? namelessOf(members) ?? diversionOf(members),
    ...nextNode,
    definition: definitionOf(object),
    scopes: scope ? [scope] : [],
    tuning: readTuning(object.metadata.annotations ?? {}, api.group),
    nodeHints: { instanceAnnotation: `${api.group}/machine` },
  };
}

/** An unhealthy Machine has to leave first, so draining the others would move their pods for nothing. */
function instancesOf(api: Api, members: readonly Member[]): Instance[] {
  const tied = tiedWithMarks(api, members);
  const removalBarred = tied[0] && tieNote(tied[0]);
  return members.map((member) =>
    removalBarred && !tied.includes(member) ? { ...member.instance, removalBarred } : member.instance,
  );
}

/** Whether the pool is ours, its bounds, and why it must get no write. */
export function standingOf(head: Head): Pick<Pool, "optedIn" | "bounds" | "barred"> {
  const optIn = readOptIn(head.object.metadata.annotations ?? {}, head.api.group);
  return { ...optIn, barred: optIn.barred ?? barOf(head) };
}

function barOf({ api, kind, object, cluster }: Head): Note<PoolReason> | undefined {
  const { annotations = {}, labels = {}, deletionTimestamp } = object.metadata;
  const [paused, managedBy] = [`${api.group}/paused`, `${CLUSTER_API}/replicas-managed-by`];
  if (deletionTimestamp || cluster?.metadata.deletionTimestamp) {
    return { reason: "not-resizable", detail: `${deletionTimestamp ? "It" : "Its Cluster"} is being deleted` };
  }
  if (paused in annotations) return { reason: "paused", detail: `It has the annotation ${paused}` };
  if (cluster?.spec?.paused) return { reason: "paused", detail: `Cluster ${cluster.metadata.name} is paused` };
  if ((annotations[managedBy] ?? "false") !== "false") {
    return { reason: "other-autoscaler", detail: `Its annotation ${managedBy} gives its size to another autoscaler` };
  }
  const workers = cluster?.spec?.topology?.workers;
  const [entries, label] =
    kind === "MachinePool" ? [workers?.machinePools, "pool-name"] : [workers?.machineDeployments, "deployment-name"];
  const entry = entries?.find(({ name }) => name === labels[`topology.${CLUSTER_API}/${label}`]);
  if (entry?.replicas === undefined) return undefined;
  const detail = `Its Cluster's topology would undo every resize; remove replicas from the entry "${entry.name}"`;
  return { reason: "misconfigured", detail };
}

/** Pools made from one template in one failure domain run short together. */
export function scopeOf({ api, object }: Head): string | undefined {
  const { infrastructureRef: reference, failureDomain } = object.spec?.template?.spec ?? {};
  return reference && [reference.kind, api.namespace, reference.name, failureDomain].filter(Boolean).join("/");
}

export function membersOf(group: Group): Member[] {
  const { api, object, machines } = group;
  const doomed = doomedOf(group);
  const scope = scopeOf(group);
  const version = object.spec?.template?.spec?.version;
  const [newest, build] = [newestSet(group), buildOf(object)];
  const oldSets = group.sets.filter((set) => set !== newest || buildOf(set) !== build);
  const oldOwners = new Set(oldSets.map(({ metadata }) => `MachineSet/${metadata.name}`));

  const members = machines.map((machine): Member => {
    const { name, nodeName, providerId, trouble, kubernetesVersion = version } = machine;
    const live = nodeName ? "running" : "starting";
    const state = machine.deleting || doomed.has(machine) ? "leaving" : machine.failed ? "failed" : live;
    const instance: Instance = {
      // Spelled as in the Node's machine annotation.
      id: api.group === OPENSHIFT ? `${api.namespace}/${name}` : name,
      state,
      revocable: doomed.has(machine) || undefined,
      providerIds: providerId ? [providerId] : [],
      nodeName,
      createdAtMs: machine.createdAtMs,
      failure: state === "failed" ? launchFailure(`Machine ${name}`, trouble, scope) : undefined,
      progress: (state === "starting" && trouble) || undefined,
      outdated: oldOwners.has(machine.owner) || kubernetesVersion !== (version ?? kubernetesVersion) || undefined,
    };
    return { machine, instance };
  });
  const known = new Set(machines.map(({ providerId }) => providerId));
  const nameless = object.spec?.providerIDList?.filter((id) => !known.has(id)) ?? [];
  return [...members, ...nameless.map((id): Member => ({ instance: { id, state: "running", providerIds: [id] } }))];
}

/** Marked Machines are as good as deleting once replicas has dropped enough to take them all. */
function doomedOf(group: Group): Set<Machine> {
  const present = group.machines.filter(({ deleting }) => !deleting);
  const marked = present.filter(({ mark }) => mark !== undefined);
  return new Set(marked.length <= present.length - targetOf(group) && !rolloutOf(group) ? marked : []);
}

function newestSet({ sets }: Group): Scalable | undefined {
  const revision = ({ metadata }: Scalable): number =>
    Number(metadata.annotations?.["machinedeployment.clusters.x-k8s.io/revision"]) || 0;
  return sets.toSorted((a, b) => revision(b) - revision(a))[0];
}

/** During a rollout, a decrement may land on another MachineSet than the marked Machine's. */
export function rolloutOf(group: Group): Note<PoolReason> | undefined {
  const newest = newestSet(group);
  const old = group.sets.find((set) => set !== newest && (set.spec?.replicas || set.status?.replicas));
  if (old)
    return { reason: "rollout", detail: `It is rolling out, and MachineSet ${old.metadata.name} is not empty yet` };
  const rolling = conditionsOf(group.object.status).some(
    ({ type, status }) => type === "RollingOut" && status === "True",
  );
  return rolling ? { reason: "rollout", detail: "Its condition RollingOut is True" } : undefined;
}

export function namelessOf(members: readonly Member[]): Note<PoolReason> | undefined {
  if (members.every(({ machine }) => machine)) return undefined;
  const detail = "This MachinePool has instances without a Machine, so its cloud would choose which one leaves";
  return { reason: "cannot-remove-by-name", detail };
}

/** Someone else's mark ties with ours in the delete order, and is not ours to lift. */
export function diversionOf(members: readonly Member[]): Note<PoolReason> | undefined {
  const marked = members.find(
    ({ instance, machine }) => instance.state !== "leaving" && machine && isMarkedByOthers(machine),
  );
  if (!marked) return undefined;
  const detail =
    `Machine ${marked.instance.id} has a delete-machine annotation that Spillway did not set, so it could leave ` +
    `in another's place; remove the annotation or the Machine`;
  return { reason: "cannot-remove-by-name", detail };
}
