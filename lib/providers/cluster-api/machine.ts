import { failureText } from "./failure.ts";
import { CLUSTER_API, conditionsOf, type MachineObject, OPENSHIFT, ownerOf } from "./objects.ts";

/** The annotations that put a Machine first in the delete order. OpenShift has an older one too. */
export function markKeys(group: string): string[] {
  const key = `${group}/delete-machine`;
  return group === CLUSTER_API ? [key] : [key, `${OPENSHIFT}/cluster-api-delete-machine`];
}

/** Only an annotation's presence counts for Cluster API, so its value can tell our marks from a person's. */
export const OUR_MARK = "spillway:";

/** What is kept of a Machine, which is several kilobytes on the wire. */
export interface Machine {
  name: string;
  uid?: string;
  resourceVersion?: string;
  /** As `Kind/name`. */
  owner: string;
  providerId?: string;
  nodeName?: string;
  kubernetesVersion?: string;
  createdAtMs?: number;
  deleting: boolean;
  /** A launch that Cluster API has given up on. */
  failed: boolean;
  /** It has a node, and the MachineSet controller counts it as unhealthy. */
  unhealthy: boolean;
  /** What its status says while it has no node. */
  trouble: string;
  /** The value of its delete annotation. */
  mark?: string;
}

/** Undefined for a Machine of no pool, such as one of the control plane. */
export function toMachine({ metadata, spec, status }: MachineObject, group: string): Machine | undefined {
  const owner = ownerOf(metadata);
  if (!owner) return undefined;
  const nodeName = status?.nodeRef?.name || undefined;
  const marks = markKeys(group).flatMap((key) => metadata.annotations?.[key] ?? []);
  return {
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    owner,
    providerId: spec?.providerID || undefined,
    nodeName,
    kubernetesVersion: spec?.version,
    createdAtMs: Date.parse(metadata.creationTimestamp ?? "") || undefined,
    deleting: Boolean(metadata.deletionTimestamp),
    // A Machine that failed after it got a node may still run pods, so it leaves only by name.
    failed: status?.phase === "Failed" && !nodeName,
    unhealthy: nodeName !== undefined && isUnhealthy(status),
    trouble: nodeName ? "" : failureText(status) || unmetCondition(status),
    mark: marks.find((mark) => !mark.startsWith(OUR_MARK)) ?? marks[0],
  };
}

/** Some releases count a NodeHealthy of Unknown too. */
function isUnhealthy(status: MachineObject["status"]): boolean {
  return (
    failureText(status) !== "" ||
    conditionsOf(status).some(
      ({ type, status: met }) =>
        (type === "NodeHealthy" && met !== "True") || (type === "HealthCheckSucceeded" && met === "False"),
    )
  );
}

function unmetCondition(status: MachineObject["status"]): string {
  const unmet = conditionsOf(status).find(
    ({ type, status: met }) => met === "False" && /^(Infrastructure|Bootstrap(Config)?)Ready$/.test(type),
  );
  return unmet ? `${unmet.type} is False: ${unmet.message || unmet.reason || "no reason given"}` : "";
}

export function isMarkedByUs({ mark }: Machine): boolean {
  return mark?.startsWith(OUR_MARK) ?? false;
}

export function isMarkedByOthers(machine: Machine): boolean {
  return machine.mark !== undefined && !isMarkedByUs(machine);
}
