import { describe, expect, test } from "vitest";
import { dependsOnOtherPods } from "../../lib/scheduling/snapshot.ts";
import { aCluster, aNode, aPod, required, spreadOver, term } from "./objects.ts";

const WEB = { app: "web" };
const LEAVING = { deletionTimestamp: "2030-01-01T00:00:00Z" };
const namespaces = new Map([["shop", { team: "sales" }]]);
const zoned = () =>
  aCluster([aNode("a1", { zone: "a" }), aNode("a2", { zone: "a" }), aNode("b1", { zone: "b" }), aNode("bare")], {
    namespaces,
  });

describe("affinity", () => {
  test("a pod follows its match into the same domain", () => {
    const { put, takers } = zoned();
    const follower = aPod(required("podAffinity", term("zone", WEB)));
    expect(takers(follower)).toEqual([]);
    put(aPod({ labels: WEB }), "a1");
    expect(takers(follower)).toEqual(["a1", "a2"]);
  });

  test("the first of a group that attracts itself may go to any node with the key", () => {
    const { put, takers } = zoned();
    const member = aPod({ labels: WEB, ...required("podAffinity", term("zone", WEB)) });
    expect(takers(member)).toEqual(["a1", "a2", "b1"]);
    put(member, "b1");
    expect(takers(member)).toEqual(["b1"]);
  });

  test("one pod has to match all the terms", () => {
    const { put, takers } = zoned();
    put(aPod({ labels: WEB }), "a1");
    put(aPod({ labels: { tier: "front" } }), "a1");
    put(aPod({ labels: { ...WEB, tier: "front" } }), "b1");
    expect(takers(aPod(required("podAffinity", term("zone", WEB), term("zone", { tier: "front" }))))).toEqual(["b1"]);
  });

  test.each([
    [{}, ["a1"]],
    [{ namespaces: ["lab"] }, ["b1"]],
    [{ namespaceSelector: { matchLabels: { team: "sales" } } }, ["a2"]],
    [{ namespaces: ["lab"], namespaceSelector: { matchLabels: { team: "sales" } } }, ["a2", "b1"]],
    [{ namespaceSelector: {} }, ["a1", "a2", "b1"]],
  ])("a term with %j finds the pods on %j", (scope, nodes) => {
    const { put, takers } = zoned();
    put(aPod({ labels: WEB }), "a1");
    put(aPod({ labels: WEB, namespace: "shop" }), "a2");
    put(aPod({ labels: WEB, namespace: "lab" }), "b1");
    expect(takers(aPod(required("podAffinity", term("host", WEB, scope))))).toEqual(nodes);
  });
});

describe("anti-affinity", () => {
  test("a pod avoids the domain of its match, even a terminating one; a node without the key passes", () => {
    const { put, takers } = zoned();
    put(aPod({ labels: WEB, ...LEAVING }), "a1", "bare");
    expect(takers(aPod(required("podAntiAffinity", term("zone", WEB))))).toEqual(["b1", "bare"]);
  });

  test("a placed pod keeps away a newcomer that has no rules, for as long as it stays", () => {
    const { put, takers, snapshot, host } = zoned();
    const [newcomer, loner] = [aPod({ labels: WEB }), aPod(required("podAntiAffinity", term("zone", WEB)))];
    expect(takers(newcomer)).toHaveLength(4);
    put(loner, "a1");
    expect(takers(newcomer)).toEqual(["b1", "bare"]);
    expect(takers(aPod({ labels: WEB, namespace: "shop" }))).toHaveLength(4);
    snapshot.unplace(loner, host("a1"));
    expect(takers(newcomer)).toHaveLength(4);
  });
});

describe("spread", () => {
  const spreading = (fields: object = {}, pod: object = {}) =>
    aPod({ labels: WEB, topologySpreadConstraints: [spreadOver("zone", WEB, fields)], ...pod });

  test("a pod goes where the skew allows, and never to a node without the key", () => {
    const { put, takers } = zoned();
    put(spreading(), "a1");
    expect(takers(spreading())).toEqual(["b1"]);
    expect(takers(spreading({ maxSkew: 2 }))).toEqual(["a1", "a2", "b1"]);
    put(spreading(), "b1");
    expect(takers(spreading())).toEqual(["a1", "a2", "b1"]);
  });

  test("terminating pods, other namespaces and an empty selector count for nothing", () => {
    const { put, takers } = zoned();
    put(aPod({ labels: WEB, ...LEAVING }), "a1");
    put(aPod({ labels: WEB, namespace: "shop" }), "a1");
    put(aPod(), "a1");
    expect(takers(spreading())).toEqual(["a1", "a2", "b1"]);
    expect(takers(spreading({ labelSelector: {} }))).toEqual(["a1", "a2", "b1"]);
  });

  test("a pod that its own selector misses does not add to the skew", () => {
    const { put, takers } = zoned();
    put(spreading(), "a1");
    expect(takers(spreading({}, { labels: {} }))).toEqual(["a1", "a2", "b1"]);
  });

  test("with too few domains the minimum is zero", () => {
    const { put, takers } = zoned();
    put(spreading(), "a1", "b1");
    expect(takers(spreading({ minDomains: 3 }))).toEqual([]);
  });

  test("a new node makes a domain, which counts when tainted unless taints are honoured", () => {
    const { put, takers, snapshot } = zoned();
    put(spreading(), "a1", "b1");
    expect(takers(spreading())).toHaveLength(3);
    const added = snapshot.addNode(aNode("c1", { zone: "c" }, { taints: [{ key: "spot", effect: "NoSchedule" }] }));
    expect(takers(spreading())).toEqual([]);
    expect(takers(spreading({ nodeTaintsPolicy: "Honor" }))).toHaveLength(3);
    snapshot.removeNode(added);
    expect(takers(spreading())).toHaveLength(3);
  });

  test("nodes that the pod does not select make no domain, unless its affinity is ignored", () => {
    const { put, takers } = zoned();
    put(spreading(), "a1");
    expect(takers(spreading({}, { nodeSelector: { zone: "a" } }))).toEqual(["a1", "a2"]);
    expect(takers(spreading({ nodeAffinityPolicy: "Ignore" }, { nodeSelector: { zone: "a" } }))).toEqual([]);
  });

  test("a constraint that is only a preference is no rule", () => {
    expect(dependsOnOtherPods(spreading())).toBe(true);
    expect(dependsOnOtherPods(spreading({ whenUnsatisfiable: "ScheduleAnyway" }))).toBe(false);
  });
});

describe("nominations", () => {
  const large = (priority: number) => aPod({ priority, labels: WEB, requests: { cpu: "3" } });

  test("room is held against pods of equal or lower priority, and not against the nominee", () => {
    const { snapshot, host, why } = zoned();
    const nominee = large(10);
    snapshot.nominate(nominee, host("a1"));
    const reasons = [large(9), large(10), large(11), nominee].map((pod) => why(pod, "a1")?.reason);
    expect(reasons).toEqual(["insufficient-resources", "insufficient-resources", undefined, undefined]);
  });

  test("a nominee repels pods from its own node, and attracts none", () => {
    const { snapshot, host, takers } = zoned();
    snapshot.nominate(large(0), host("a1"));
    expect(takers(aPod(required("podAntiAffinity", term("zone", WEB))))).toEqual(["a2", "b1", "bare"]);
    expect(takers(aPod(required("podAffinity", term("zone", WEB))))).toEqual([]);
  });
});
