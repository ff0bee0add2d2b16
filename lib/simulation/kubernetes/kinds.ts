export interface Kind {
  /** Empty for the core group. */
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Whether it has the `/scale` subresource. */
  scale?: boolean;
}

export function apiVersionOf({ group, version }: Kind): string {
  return group ? `${group}/${version}` : version;
}

function builtIn(group: string, kind: string, plural: string, namespaced: boolean): Kind {
  return { group, version: "v1", kind, plural, namespaced };
}

export const BUILT_IN_KINDS: readonly Kind[] = [
  builtIn("", "Pod", "pods", true),
  builtIn("", "Node", "nodes", false),
  builtIn("", "Namespace", "namespaces", false),
  builtIn("", "ConfigMap", "configmaps", true),
  builtIn("", "Event", "events", true),
  builtIn("", "PodTemplate", "podtemplates", true),
  builtIn("", "ReplicationController", "replicationcontrollers", true),
  builtIn("", "PersistentVolume", "persistentvolumes", false),
  builtIn("", "PersistentVolumeClaim", "persistentvolumeclaims", true),
  builtIn("apps", "DaemonSet", "daemonsets", true),
  builtIn("apps", "Deployment", "deployments", true),
  builtIn("apps", "ReplicaSet", "replicasets", true),
  builtIn("apps", "StatefulSet", "statefulsets", true),
  builtIn("batch", "Job", "jobs", true),
  builtIn("policy", "PodDisruptionBudget", "poddisruptionbudgets", true),
  builtIn("storage.k8s.io", "StorageClass", "storageclasses", false),
  builtIn("storage.k8s.io", "CSINode", "csinodes", false),
  builtIn("storage.k8s.io", "CSIDriver", "csidrivers", false),
  builtIn("storage.k8s.io", "CSIStorageCapacity", "csistoragecapacities", true),
  builtIn("storage.k8s.io", "VolumeAttachment", "volumeattachments", false),
  builtIn("coordination.k8s.io", "Lease", "leases", true),
];

/** Not served until a scenario passes it to `defineKind`, as installing the CRD would. */
export const PROVISIONING_REQUEST: Kind = builtIn(
  "autoscaling.x-k8s.io",
  "ProvisioningRequest",
  "provisioningrequests",
  true,
);

/** The discovery document at `path`, if there is one. A group prefers the version that was defined first. */
export function discover(kinds: readonly Kind[], path: string): object | undefined {
  if (path === "/version") return { major: "1", minor: "34", gitVersion: "v1.34.0" };
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  const groups = [...new Set(kinds.map(({ group }) => group))].filter(Boolean);
  if (path === "/apis") return { kind: "APIGroupList", groups: groups.map((name) => describeGroup(kinds, name)) };
  const group = groups.find((name) => path === `/apis/${name}`);
  if (group) return { kind: "APIGroup", ...describeGroup(kinds, group) };
  const served = kinds.filter((kind) => path === `/${kind.group ? "apis" : "api"}/${apiVersionOf(kind)}`);
  if (!served[0]) return undefined;
  const resources = served.flatMap(({ plural, kind, namespaced, scale }) => [
    { name: plural, kind, namespaced, verbs: ["create", "delete", "get", "list", "patch", "update", "watch"] },
    ...(scale ? [{ name: `${plural}/scale`, kind: "Scale", namespaced, verbs: ["get", "patch", "update"] }] : []),
  ]);
  return { kind: "APIResourceList", groupVersion: apiVersionOf(served[0]), resources };
}

function describeGroup(kinds: readonly Kind[], name: string): object {
  const names = new Set(kinds.filter(({ group }) => group === name).map(({ version }) => version));
  const versions = [...names].map((version) => ({ groupVersion: `${name}/${version}`, version }));
  return { name, versions, preferredVersion: versions[0] };
}
