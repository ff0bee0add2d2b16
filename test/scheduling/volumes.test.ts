import { expect, test } from "vitest";
import { ZONE_LABEL } from "../../lib/model/node.ts";
import { GIB } from "../../lib/model/quantity.ts";
import { selectorOf } from "../../lib/model/selector.ts";
import type { Storage } from "../../lib/model/storage.ts";
import { misfitOnNode, volumeProblem } from "../../lib/scheduling/node-rules.ts";
import { aCluster, aNode, aPod } from "./objects.ts";
import { aStorage, boundTo, DRIVER, inZone, mounting, NO_PROVISIONER } from "./storage.ts";

const user = (...claims: string[]) => aPod(mounting(...claims));
const zoned = (storage: Storage) => {
  const inside = (zone: string) => aNode(zone, { zone, [ZONE_LABEL]: zone }, { attachLimits: { [DRIVER]: 2 } });
  return aCluster([inside("a"), inside("b"), aNode("bare")], { storage });
};

test.each([
  ["does not exist", aStorage({})],
  ["is being deleted or has lost its volume", aStorage({ data: { unusable: true } })],
  ["is bound to volume gone, which does not exist", aStorage({ data: boundTo("gone") })],
  ["is not yet bound to volume one", aStorage({ data: { volumeName: "one" } }, { one: {} })],
  ["names StorageClass fast, which does not exist", aStorage({ data: { className: "fast" } })],
  ["is not bound, and its binding does not wait for a node", aStorage({ data: {} }, {}, { waitsForConsumer: false })],
])("no node helps a claim that %s", (problem, storage) => {
  expect(volumeProblem(user("data"), storage)).toBe(`PersistentVolumeClaim default/data ${problem}`);
  expect(zoned(storage).why(user("data"), "a")?.reason).toBe("volume-unavailable");
});

test("the claim of an ephemeral volume must belong to the pod", () => {
  const pod = aPod({ name: "job", volumes: [{ name: "scratch", ephemeral: {} }] });
  expect(volumeProblem(pod, aStorage({ "job-scratch": { ownerUid: pod.uid } }))).toBeUndefined();
  expect(volumeProblem(pod, aStorage({ "job-scratch": { ownerUid: "earlier" } }))).toContain("not made for this pod");
});

test("a bound volume confines its pod by node affinity", () => {
  const storage = aStorage({ data: boundTo("one") }, { one: inZone("b") });
  expect(zoned(storage).takers(user("data"))).toEqual(["b"]);
  expect(misfitOnNode(user("data"), aNode("new", { zone: "a" }), { storage })?.reason).toBe("volume-topology");
});

test("zone labels on a volume confine its pod, except on nodes that have no zone", () => {
  const labels = { "failure-domain.beta.kubernetes.io/zone": "b__c" };
  expect(zoned(aStorage({ data: boundTo("one") }, { one: { labels } })).takers(user("data"))).toEqual(["b", "bare"]);
});

test("a volume is made only where its class allows, and where the driver has room", () => {
  const takers = (storageClass: object) => zoned(aStorage({ data: {} }, {}, storageClass)).takers(user("data"));
  const room = (zone: string, largestBytes: number) => ({ topology: selectorOf({ zone }), largestBytes });
  expect(takers({})).toEqual(["a", "b", "bare"]);
  expect(takers({ allowedTopologies: [selectorOf({ zone: "a" })] })).toEqual(["a"]);
  expect(takers({ capacities: [room("a", GIB - 1), room("b", GIB)] })).toEqual(["b"]);
  expect(takers({ provisioner: NO_PROVISIONER })).toEqual([]);
});

test("a claim stays with the node that was selected for it", () => {
  expect(zoned(aStorage({ data: { selectedNode: "b" } })).takers(user("data"))).toEqual(["b"]);
});

test("placing a pod pins its waiting claim until the pod is taken off again", () => {
  const { put, takers, snapshot, host } = zoned(aStorage({ data: {} }));
  const first = user("data");
  put(first, "a");
  expect(takers(user("data"))).toEqual(["a"]);
  snapshot.unplace(first, host("a"));
  expect(takers(user("data"))).toEqual(["a", "b", "bare"]);
});

test("a free volume serves one claim only", () => {
  const storage = aStorage({ x: {}, y: {} }, { one: inZone("a"), two: inZone("b") }, { provisioner: NO_PROVISIONER });
  const { put, takers } = zoned(storage);
  expect(takers(user("x", "y"))).toEqual([]);
  expect(takers(user("y"))).toEqual(["a", "b"]);
  put(user("x"), "a");
  expect(takers(user("y"))).toEqual(["b"]);
  expect(takers(user("x"))).toEqual(["a"]);
});

test("a claim takes the smallest free volume that suits it", () => {
  const claims = { small: {}, large: { requestedBytes: 2 * GIB } };
  const volumes = { big: { ...inZone("a"), capacityBytes: 2 * GIB }, little: inZone("a") };
  const { put, takers } = zoned(aStorage(claims, volumes, { provisioner: NO_PROVISIONER }));
  put(user("small"), "a");
  expect(takers(user("large"))).toEqual(["a"]);
});

test("attach limits count shared volumes once, and count waiting claims and leftover attachments", () => {
  const storage = aStorage({ shared: boundTo("one"), x: {}, y: {} }, { one: {}, old: {} });
  const { put, takers, why } = zoned({ ...storage, attachments: new Map([["b", ["old"]]]) });
  put(user("shared"), "a", "b");
  expect(takers(user("shared", "x"))).toEqual(["a", "bare"]);
  expect(why(user("x", "y"), "a")?.reason).toBe("volume-limit");
});

test("a ReadWriteOncePod claim in use blocks every node", () => {
  const { put, takers } = zoned(
    aStorage({ data: { ...boundTo("one"), accessModes: ["ReadWriteOncePod"] } }, { one: {} }),
  );
  expect(takers(user("data"))).toHaveLength(3);
  put(user("data"), "a");
  expect(takers(user("data"))).toEqual([]);
});
