import fc from "fast-check";
import { expect, test } from "vitest";
import type { Snapshot } from "../../lib/scheduling/snapshot.ts";
import { aCluster, aNode, aPod, required, spreadOver, term } from "./objects.ts";
import { aStorage, boundTo, DRIVER, inZone, mounting } from "./storage.ts";

const WEB = { app: "web" };
const storage = aStorage(
  { x: {}, y: {}, z: {}, sole: { ...boundTo("own"), accessModes: ["ReadWriteOncePod"] } },
  { one: inZone("a"), two: inZone("b"), own: { available: false } },
  { allowedTopologies: [[{ key: "zone", operator: "In", values: ["c"] }]] },
);
const NODES = ["a", "a", "b", "b", "c"].map((zone, i) => aNode(`n${i}`, { zone }, { attachLimits: { [DRIVER]: 2 } }));
const WITHOUT_CLAIMS = [
  aPod({ labels: WEB, requests: { cpu: "2" } }),
  aPod({ labels: WEB, ports: [{ containerPort: 80, hostPort: 80 }], priority: 5 }),
  aPod({ labels: WEB, topologySpreadConstraints: [spreadOver("zone", WEB)] }),
  aPod({ labels: WEB, topologySpreadConstraints: [spreadOver("host", WEB, { maxSkew: 2 })] }),
  aPod({ labels: WEB, topologySpreadConstraints: [spreadOver("zone", {})] }),
  aPod({ labels: WEB, ...required("podAffinity", term("zone", WEB)) }),
  aPod({ requests: { cpu: "1500m" }, ...required("podAntiAffinity", term("host", WEB, { namespaceSelector: {} })) }),
];
const ALL = [...WITHOUT_CLAIMS, ...[["x"], ["y"], ["y", "z"], ["sole"]].map((claims) => aPod(mounting(...claims)))];

function changes(pods: typeof ALL) {
  const kind = fc.constantFrom("toggle pod", "toggle pod", "toggle pod", "toggle node", "nominate", "ask");
  return fc.array(fc.record({ kind, pod: fc.constantFrom(...pods), node: fc.constantFrom(...NODES) }), {
    size: "medium",
  });
}

function apply(snapshot: Snapshot, steps: any[]) {
  for (const { kind, pod, node } of steps) {
    const host = snapshot.hosts.get(node.name);
    if (!host) snapshot.addNode(node);
    else if (kind === "toggle node") snapshot.removeNode(host);
    else if (kind === "nominate") snapshot.nominate(pod, host);
    else if (kind === "ask") snapshot.misfit(pod, host);
    else if (host.pods.has(pod)) snapshot.unplace(pod, host);
    else snapshot.place(pod, host);
  }
}

function verdicts(snapshot: Snapshot) {
  return NODES.map(({ name }) => snapshot.hosts.get(name)).map(
    (host) => host && [host.freeCpu, host.freePods, ...ALL.map((pod) => snapshot.misfit(pod, host)?.detail)].join(),
  );
}

test("rolling back nested checkpoints restores every verdict, and the same host objects", () => {
  const property = fc.property(changes(ALL), changes(ALL), changes(ALL), (start, outer, inner) => {
    const { snapshot } = aCluster(NODES, { storage });
    apply(snapshot, start);
    const saved = [outer, inner].map((steps) => {
      const before = { verdicts: verdicts(snapshot), hosts: [...snapshot.hosts.values()], at: snapshot.checkpoint() };
      apply(snapshot, steps);
      return before;
    });
    for (const before of saved.reverse()) {
      snapshot.rollback(before.at);
      expect(verdicts(snapshot)).toEqual(before.verdicts);
      for (const host of before.hosts) expect(snapshot.hosts.get(host.node.name)).toBe(host);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("counts that were kept current give the verdicts of counts made afresh", () => {
  const property = fc.property(changes(WITHOUT_CLAIMS), (steps) => {
    const { snapshot } = aCluster(NODES, { storage });
    apply(
      snapshot,
      steps.filter(({ kind }) => kind !== "nominate"),
    );
    const hosts = [...snapshot.hosts.values()];
    const fresh = aCluster(
      hosts.map(({ node }) => node),
      { storage },
    );
    for (const { node, pods } of hosts) for (const pod of pods) fresh.put(pod, node.name);
    expect(verdicts(snapshot)).toEqual(verdicts(fresh.snapshot));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a change that would corrupt the counts is refused", () => {
  const { snapshot, host, put } = aCluster(NODES);
  const [pod, removed] = [aPod({ name: "web" }), host("n1")];
  put(pod, "n0");
  snapshot.removeNode(removed);
  expect(() => put(pod, "n0")).toThrow("default/web is on n0 already");
  expect(() => snapshot.unplace(pod, host("n2"))).toThrow("default/web is not on n2");
  expect(() => snapshot.addNode(NODES[0])).toThrow("n0 is in the snapshot already");
  expect(() => snapshot.place(pod, removed)).toThrow("n1 is not in the snapshot");
});
