import type { World } from "./fit-world.ts";

const STORAGE = "storage.k8s.io/v1";
const STATIC = "kubernetes.io/no-provisioner";
const ZONE_KEYS = ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];

const driverOf = (world: World) => `${world.id}.csi.example.com`;
const zones = (world: World) => world.pick([["a"], ["b"], ["a", "c"], ["b", "c"]]);

function addClass(world: World, fields: object = {}): string {
  const defaults = { provisioner: driverOf(world), volumeBindingMode: "WaitForFirstConsumer" };
  return world.add(STORAGE, "StorageClass", { ...defaults, ...fields }).metadata.name;
}

function addVolume(world: World, spec: object = {}, labels: object = {}): any {
  const csi = { driver: driverOf(world), volumeHandle: world.name("handle") };
  return world.add("v1", "PersistentVolume", {
    metadata: { labels },
    spec: { capacity: { storage: "10Gi" }, accessModes: ["ReadWriteOnce"], csi, ...spec },
  });
}

function addClaim(world: World, spec: object = {}, metadata: object = {}): any {
  return world.add("v1", "PersistentVolumeClaim", {
    metadata: { namespace: "red", ...metadata },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "5Gi" } }, ...spec },
  });
}

function addBoundClaim(world: World, volume = addVolume(world), spec: object = {}): any {
  const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
  const claim = addClaim(world, { volumeName: volume.metadata.name, ...spec }, { annotations });
  volume.spec.claimRef = { namespace: "red", name: claim.metadata.name };
  return claim;
}

function mount(world: World, pod: any, claim: any): void {
  const claimName = claim.metadata.name;
  pod.metadata.namespace = "red";
  if (pod.spec.volumes.some((volume: any) => volume.persistentVolumeClaim?.claimName === claimName)) return;
  pod.spec.volumes.push({ name: world.name("mount"), persistentVolumeClaim: { claimName } });
}

function inZones(world: World): object {
  const matchExpressions = [{ key: world.key("zone"), operator: "In", values: zones(world) }];
  const matchFields = world.maybe(0.2, [{ key: "metadata.name", operator: "In", values: [world.nodeName()] }]);
  return { required: { nodeSelectorTerms: [{ matchExpressions, matchFields }] } };
}

/** Their sizes differ, since the scheduler chooses among equals by chance. */
function addFreeVolumes(world: World, storageClassName: string, sizes: number[]): any[] {
  return sizes.map((size) => {
    const spec = { storageClassName, capacity: { storage: `${size}Gi` }, nodeAffinity: inZones(world) };
    return Object.assign(addVolume(world, spec), { status: { phase: "Available" } });
  });
}

export const VOLUME_RULES: Record<string, (world: World) => void> = {
  "claims that no node helps"(world) {
    const broken = [
      () => ({ metadata: { name: "missing" } }),
      () => addClaim(world),
      () => addClaim(world, { storageClassName: "missing" }),
      () => addClaim(world, { storageClassName: addClass(world, { volumeBindingMode: "Immediate" }) }),
      () => addClaim(world, { storageClassName: addClass(world), volumeName: addVolume(world).metadata.name }),
      () => addBoundClaim(world, { metadata: { name: "missing" }, spec: {} }),
      () => Object.assign(addBoundClaim(world), { status: { phase: "Lost" } }),
      () => {
        const claim = addBoundClaim(world);
        world.doomed.add(claim);
        return claim;
      },
    ];
    const sound = addBoundClaim(world);
    for (const probe of world.probes) mount(world, probe, world.chance(0.6) ? world.pick(broken)() : sound);
  },

  "ephemeral volumes"(world) {
    const storageClassName = addClass(world);
    for (const probe of world.probes) {
      const { name, namespace } = probe.metadata;
      const claim = addClaim(world, { storageClassName }, { name: `${name}-scratch`, namespace });
      probe.spec.volumes.push({ name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claim.spec } } });
      if (world.chance(0.6)) world.owners.set(claim, probe);
    }
  },

  "node affinity of volumes"(world) {
    const claims = world.several([3], () => addBoundClaim(world, addVolume(world, { nodeAffinity: inZones(world) })));
    for (const probe of world.probes) world.several([1, 1, 2], () => mount(world, probe, world.pick(claims)));
  },

  "zone labels of volumes"(world) {
    for (const { metadata } of world.nodes) {
      for (const key of world.some(ZONE_KEYS)) metadata.labels[key] = world.pick(["a", "b", "c"]);
      metadata.labels["topology.kubernetes.io/region"] = world.maybe(0.3, "north");
    }
    const claims = world.several([4], () => {
      const region = world.maybe(0.2, { "failure-domain.beta.kubernetes.io/region": "north" });
      return addBoundClaim(
        world,
        addVolume(world, {}, { [world.pick(ZONE_KEYS)]: zones(world).join("__"), ...region }),
      );
    });
    for (const probe of world.probes) mount(world, probe, world.pick(claims));
  },

  "provisioning for waiting claims"(world) {
    const term = () => ({ matchLabelExpressions: [{ key: world.key("zone"), values: zones(world) }] });
    const classes = world.several([3], () =>
      addClass(
        world,
        world.chance(0.1) ? { provisioner: STATIC } : { allowedTopologies: world.several([0, 1, 1], term) },
      ),
    );
    for (const probe of world.probes) {
      const annotations = { "volume.kubernetes.io/selected-node": world.maybe(0.25, world.nodeName()) };
      mount(world, probe, addClaim(world, { storageClassName: world.pick(classes) }, { annotations }));
    }
  },

  "free volumes for waiting claims"(world) {
    const storageClassName = addClass(world, { provisioner: STATIC });
    const volumes = addFreeVolumes(world, storageClassName, [4, 5, 6, 8, 9, 10]);
    for (const volume of volumes) {
      volume.metadata.labels.speed = world.pick(["fast", "slow"]);
      volume.spec.volumeMode = world.maybe(0.15, "Block");
      if (world.chance(0.5)) volume.spec.accessModes.push("ReadWriteMany");
      if (world.chance(0.1)) volume.status = undefined;
      if (world.chance(0.1)) world.doomed.add(volume);
    }
    const claims = world.several([5], (index) =>
      addClaim(world, {
        storageClassName,
        resources: { requests: { storage: `${4 + index}Gi` } },
        accessModes: [world.chance(0.2) ? "ReadWriteMany" : "ReadWriteOnce"],
        selector: world.maybe(0.2, { matchLabels: { speed: "fast" } }),
      }),
    );
    world.pick(volumes).spec.claimRef = { namespace: "red", name: world.pick(claims).metadata.name };
    for (const probe of world.probes) world.several([1, 1, 2], () => mount(world, probe, world.pick(claims)));
  },

  "volumes that an earlier pod has settled"(world) {
    const isStatic = world.chance(0.7);
    const storageClassName = addClass(world, isStatic ? { provisioner: STATIC } : {});
    if (isStatic) addFreeVolumes(world, storageClassName, [5, 6]);
    const claims = world.several([2], () => addClaim(world, { storageClassName }));
    world.forerunner = { pod: world.pod("forerunner"), node: world.nodeName() };
    world.forerunner.pod.spec.priorityClassName = "first";
    mount(world, world.forerunner.pod, claims[0]);
    for (const probe of world.probes) mount(world, probe, world.pick(claims));
  },

  "storage capacity"(world) {
    world.add(STORAGE, "CSIDriver", {
      metadata: { name: driverOf(world) },
      spec: { storageCapacity: world.chance(0.9) },
    });
    const storageClassName = addClass(world);
    for (const zone of ["a", "b", "c"]) {
      world.add(STORAGE, "CSIStorageCapacity", {
        storageClassName,
        nodeTopology: world.maybe(0.9, { matchLabels: { [world.key("zone")]: zone } }),
        capacity: world.pick([undefined, "5Gi", "10Gi", "10Gi"]),
        maximumVolumeSize: world.maybe(0.3, "4Gi"),
      });
    }
    for (const probe of world.probes) {
      const resources = { requests: { storage: world.pick(["4Gi", "5Gi", "6Gi"]) } };
      mount(world, probe, addClaim(world, { storageClassName, resources }));
    }
  },

  "attach limits"(world) {
    const driver = driverOf(world);
    const storageClassName = addClass(world);
    const volumes = world.several([4], () => addVolume(world));
    const claims = [...volumes.map((volume) => addBoundClaim(world, volume)), addClaim(world, { storageClassName })];
    for (const { metadata } of world.some(world.nodes, 0.9)) {
      const allocatable = world.maybe(0.9, { count: world.pick([0, 1, 2, 2, 3]) });
      const drivers = [{ name: driver, nodeID: metadata.name, allocatable }];
      world.add(STORAGE, "CSINode", { metadata: { name: metadata.name }, spec: { drivers } });
      if (world.chance(0.6)) continue;
      const source = { persistentVolumeName: world.pick(volumes).metadata.name };
      world.add(STORAGE, "VolumeAttachment", { spec: { attacher: driver, nodeName: metadata.name, source } });
    }
    for (const pod of [...world.residents, ...world.probes]) {
      world.several([1, 1, 2], () => mount(world, pod, world.pick(claims)));
    }
  },

  "ReadWriteOncePod claims"(world) {
    const claims = world.several([4], () => {
      const accessModes = [world.chance(0.75) ? "ReadWriteOncePod" : "ReadWriteOnce"];
      return addBoundClaim(world, addVolume(world, { accessModes }), { accessModes });
    });
    for (const pod of [...world.some(world.residents, 0.7), ...world.probes]) mount(world, pod, world.pick(claims));
  },
};
