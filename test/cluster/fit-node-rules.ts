import { container, type World } from "./fit-world.ts";

// Amounts are few and round, so that sums often land exactly on a node's limit.
const CPU = ["0", "100m", "0.25", "500m", "5e-1", "1", "1001m", "1500u"];
const MEMORY = ["0", "100m", "0.1Gi", "256Mi", "0.5Gi", "536870913", "5e8", "1G", "1Gi"];
const EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"];

function resources(world: World): object {
  const amounts = { cpu: world.maybe(0.8, world.pick(CPU)), memory: world.maybe(0.7, world.pick(MEMORY)) };
  return world.chance(0.2) ? { limits: amounts } : { requests: amounts };
}

function requests(world: World): void {
  for (const { status } of world.nodes) {
    status.allocatable.cpu = world.pick(["1", "1500m", "2", "3"]);
    status.allocatable.memory = world.pick(["1Gi", "1.5Gi", "2G", "3Gi"]);
  }
  for (const { spec } of [...world.residents, ...world.probes]) {
    spec.containers[0].resources = resources(world);
    if (world.chance(0.4)) spec.containers[1] = container("second", { resources: resources(world) });
  }
  for (const resident of world.some(world.residents, 0.15)) world.doomed.add(resident);
  for (const resident of world.some(world.residents, 0.15)) {
    resident.status = { phase: world.pick(["Succeeded", "Failed"]) };
  }
}

/** The rules that look at one node and the pods on it. Each adds its own kind of trouble to a world. */
export const NODE_RULES: Record<string, (world: World) => void> = {
  requests,

  "fractions of a byte"(world) {
    for (const { status } of world.nodes)
      status.allocatable.memory = world.pick(["214748364", "214748365", "214748366"]);
    for (const { spec } of world.probes) {
      const tenth = () => ({ requests: { memory: world.pick(["0.1Gi", "0.1Gi", "107374182", "107374183"]) } });
      spec.containers = ["one", "two"].map((name) => container(name, { resources: tenth() }));
    }
  },

  "init containers and sidecars"(world) {
    requests(world);
    for (const { spec } of [...world.some(world.residents, 0.3), ...world.probes]) {
      spec.initContainers = world.several([1, 2, 3], (index) =>
        container(`init-${index}`, { resources: resources(world), restartPolicy: world.maybe(0.4, "Always") }),
      );
    }
  },

  overhead(world) {
    requests(world);
    for (const { spec } of world.some([...world.residents, ...world.probes], 0.7)) spec.runtimeClassName = "sandbox";
  },

  "pod-level requests"(world) {
    for (const { status } of world.nodes) Object.assign(status.allocatable, { cpu: "3", memory: "3Gi" });
    for (const { spec } of [...world.residents, ...world.probes]) {
      const own = { cpu: world.maybe(0.5, "500m"), memory: world.maybe(0.5, "512Mi") };
      const amounts = { cpu: world.maybe(0.7, world.pick(["1", "2"])), memory: world.maybe(0.6, "1.5Gi") };
      spec.containers = [container("main", { resources: { requests: own } })];
      spec.resources = world.chance(0.3) ? { limits: amounts } : { requests: amounts };
    }
  },

  "in-place resize"(world) {
    const cpu = () => ({ cpu: world.pick(["250m", "500m", "1", "1500m"]) });
    for (const { status } of world.nodes) status.allocatable.cpu = "2500m";
    for (const { spec } of [...world.residents, ...world.probes]) spec.containers[0].resources = { requests: cpu() };
    for (const resident of world.residents) {
      const held = { resources: world.maybe(0.8, { requests: cpu() }), allocatedResources: world.maybe(0.7, cpu()) };
      const pending = { type: "PodResizePending", status: "True", reason: world.pick(["Infeasible", "Deferred"]) };
      resident.status = { containerStatuses: [{ name: "main", ...held }], conditions: world.some([pending], 0.7) };
    }
  },

  "pod count"(world) {
    for (const { status } of world.nodes) status.allocatable.pods = world.pick([undefined, "1", "2", "2", "3", "4"]);
  },

  "extended resources"(world) {
    const amounts = (probability: number, counts: number[]) => ({
      "example.com/gpu": world.maybe(probability, `${world.pick(counts)}`),
      "ephemeral-storage": world.maybe(probability, `${world.pick(counts) * 5}Ti`),
      "hugepages-2Mi": world.maybe(probability, `${world.pick(counts) * 2}Mi`),
    });
    for (const { status } of world.nodes) Object.assign(status.allocatable, amounts(0.8, [1, 2, 4]));
    for (const { spec } of [...world.residents, ...world.probes]) {
      spec.containers[0].resources = { limits: { cpu: "1m", ...amounts(0.5, [0, 1, 1, 2]) } };
    }
  },

  taints(world) {
    const value = () => world.pick([undefined, "1", "2"]);
    for (const { spec } of world.nodes) {
      spec.taints = world
        .some(["spot", "gpu"], 0.65)
        .map((key) => ({ key, value: value(), effect: world.pick(EFFECTS) }));
    }
    for (const { spec } of world.probes) {
      spec.tolerations = world.several([0, 1, 2, 3], () => {
        const [key, effect] = [world.maybe(0.9, world.pick(["spot", "gpu"])), world.maybe(0.5, world.pick(EFFECTS))];
        if (!key || world.chance(0.4)) return { key, effect, operator: "Exists" };
        return { key, effect, operator: world.maybe(0.5, "Equal"), value: value() };
      });
    }
  },

  cordons(world) {
    for (const { spec } of world.some(world.nodes, 0.65)) spec.unschedulable = true;
    for (const { spec } of world.some(world.probes)) {
      const key = world.pick(["node.kubernetes.io/unschedulable", undefined, "spot"]);
      spec.tolerations = [{ key, operator: "Exists", effect: world.maybe(0.5, world.pick(EFFECTS)) }];
    }
  },

  "node selectors"(world) {
    for (const { metadata } of world.nodes) metadata.labels.disk = world.pick(["ssd", "ssd", "", undefined]);
    for (const { spec } of world.probes) spec.nodeSelector.disk = world.pick(["ssd", "ssd", ""]);
  },

  "node affinity"(world) {
    const keys = ["size", "constructor"];
    const values = ["2", "10", "010", "big", "9007199254740993", "99999999999999999999"];
    for (const { metadata } of world.nodes)
      for (const key of world.some(keys, 0.7)) metadata.labels[key] = world.pick(values);
    const expression = () => {
      const [key, operator] = [world.pick(keys), world.pick(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])];
      if (operator.includes("Exist")) return { key, operator };
      if (operator.includes("In")) return { key, operator, values: world.several([1, 3], () => world.pick(values)) };
      return { key, operator, values: [world.pick(["2", "10", "big", "9007199254740992"])] };
    };
    const field = () => ({ key: "metadata.name", operator: world.pick(["In", "NotIn"]), values: [world.nodeName()] });
    for (const { spec } of world.probes) {
      const nodeSelectorTerms = world.several([1, 2, 3], () => ({
        matchExpressions: world.several([0, 1, 1, 1, 2], expression),
        matchFields: world.several([0, 0, 0, 1], field),
      }));
      spec.affinity.nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
    }
  },

  "host ports"(world) {
    for (const { spec } of [...world.residents, ...world.probes]) {
      const number = world.pick([80, 80, 80, 80, 443]);
      spec.hostNetwork = world.chance(0.25);
      const port = {
        containerPort: number,
        hostPort: world.maybe(spec.hostNetwork ? 0.2 : 0.95, number),
        protocol: world.pick([undefined, undefined, "TCP", "TCP", "UDP"]),
        hostIP: world.pick([undefined, "0.0.0.0", "192.0.2.1", "192.0.2.2"]),
      };
      if (world.chance(0.75)) spec.containers[0].ports = [port];
      else spec.initContainers = [container("init", { ports: [port], restartPolicy: world.maybe(0.6, "Always") })];
    }
  },
};
