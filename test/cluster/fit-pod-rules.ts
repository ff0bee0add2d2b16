import { NODE_RULES } from "./fit-node-rules.ts";
import type { World } from "./fit-world.ts";

function selector(world: World): object | undefined {
  const app = world.pick(["web", "db"]);
  if (world.chance(0.5)) return { matchLabels: { app } };
  return world.pick([
    undefined,
    {},
    { matchExpressions: [{ key: "app", operator: "In", values: ["web", "db", "web"] }] },
    { matchExpressions: [{ key: "app", operator: "NotIn", values: [app] }] },
    { matchExpressions: [{ key: "app", operator: "Exists" }] },
    { matchExpressions: [{ key: "constructor", operator: "DoesNotExist" }] },
  ]);
}

function terms(world: World): object {
  const required = world.several([1, 1, 1, 2], () => {
    const labelSelector = selector(world);
    return {
      labelSelector,
      topologyKey: world.key(world.pick(["zone", "rack", "host"])),
      namespaces: world.maybe(0.25, world.some(["red", "green", "blue"], 0.6)),
      namespaceSelector: world.maybe(0.3, world.pick([{}, { matchLabels: { team: world.pick(["a", "b"]) } }])),
      ...(labelSelector && world.maybe(0.25, { [world.pick(["matchLabelKeys", "mismatchLabelKeys"])]: ["rev"] })),
    };
  });
  return { requiredDuringSchedulingIgnoredDuringExecution: required };
}

function terminateSome(world: World): void {
  for (const resident of world.some(world.residents, 0.15)) world.doomed.add(resident);
}

function spread(world: World, extras: () => object = () => ({})): void {
  terminateSome(world);
  for (const { metadata } of world.some([...world.residents, ...world.probes], 0.7)) {
    Object.assign(metadata, { namespace: "red", labels: { ...metadata.labels, app: "web" } });
  }
  for (const { spec } of world.probes) {
    const levels = world.pick([["zone"], ["host"], ["rack"], ["zone", "host"]] as const);
    spec.topologySpreadConstraints = levels.map((level) => {
      const labelSelector = world.chance(0.5) ? { matchLabels: { app: "web" } } : selector(world);
      return {
        topologyKey: world.key(level),
        labelSelector,
        matchLabelKeys: labelSelector && world.maybe(0.2, ["rev"]),
        maxSkew: world.pick([1, 1, 1, 2]),
        whenUnsatisfiable: world.chance(0.93) ? "DoNotSchedule" : "ScheduleAnyway",
        ...extras(),
      };
    });
  }
}

function nominate(world: World, prepare: (spec: any) => void): void {
  for (const node of world.some(world.nodes, 0.8)) {
    const nominee = world.pod("nominee");
    nominee.status = { nominatedNodeName: node.metadata.name };
    prepare(nominee.spec);
    world.nominees.push(nominee);
  }
  for (const { spec } of [...world.nominees, ...world.probes]) {
    spec.priorityClassName = world.pick(["low", undefined, "high"]);
  }
}

/** The rules that look at pods on other nodes, or at pods that are not placed yet. */
export const POD_RULES: Record<string, (world: World) => void> = {
  "pod affinity"(world) {
    terminateSome(world);
    for (const { spec } of world.probes) spec.affinity.podAffinity = terms(world);
  },

  "pod anti-affinity"(world) {
    terminateSome(world);
    for (const { spec } of world.probes) spec.affinity.podAntiAffinity = terms(world);
  },

  "anti-affinity of placed pods"(world) {
    terminateSome(world);
    for (const { spec } of world.residents)
      spec.affinity[world.chance(0.8) ? "podAntiAffinity" : "podAffinity"] = terms(world);
  },

  "topology spread": spread,

  "spread with minDomains"(world) {
    spread(world, () => ({ whenUnsatisfiable: "DoNotSchedule", minDomains: world.pick([1, 2, 3, 5]) }));
  },

  "spread with node policies"(world) {
    const policy = () => world.pick([undefined, "Honor", "Ignore"]);
    spread(world, () => ({ nodeAffinityPolicy: policy(), nodeTaintsPolicy: policy() }));
    world.pick(world.nodes).spec.taints = [{ key: "spot", effect: "NoSchedule" }];
    for (const { spec } of world.some(world.probes, 0.3)) spec.tolerations = [{ key: "spot", operator: "Exists" }];
    for (const { metadata } of world.some(world.nodes, 0.8)) metadata.labels.disk = "ssd";
    for (const { spec } of world.some(world.probes)) spec.nodeSelector.disk = "ssd";
  },

  "nominated room"(world) {
    NODE_RULES.requests(world);
    nominate(world, (spec) => (spec.containers[0].resources = { requests: { cpu: world.pick(["500m", "1"]) } }));
  },

  "spread among nominees"(world) {
    spread(world, () => (world.chance(0.3) ? { labelSelector: {} } : {}));
    nominate(world, () => {});
  },

  "affinity among nominees"(world) {
    world.pick([POD_RULES["pod affinity"], POD_RULES["pod anti-affinity"]])(world);
    nominate(world, (spec) => (spec.affinity.podAntiAffinity = world.maybe(0.3, terms(world))));
  },
};
