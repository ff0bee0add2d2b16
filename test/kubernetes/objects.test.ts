import { expect, test } from "vitest";
import { toBudget } from "../../lib/kubernetes/objects/budget.ts";
import { toNode } from "../../lib/kubernetes/objects/node.ts";
import { toClaim, toVolume } from "../../lib/kubernetes/objects/storage.ts";

const minute = (count: number) => new Date(count * 60_000).toISOString();
const condition = (type: string, status: string, at: number) => ({ type, status, lastTransitionTime: minute(at) });

test.each([
  [[], false, 1],
  [[condition("Ready", "True", 2), condition("MemoryPressure", "True", 9)], true, 2],
  [[condition("Ready", "True", 2), condition("NetworkUnavailable", "False", 3)], true, 3],
  [[condition("Ready", "True", 2), condition("DiskPressure", "True", 4)], false, 4],
  [[condition("Ready", "Unknown", 5), condition("NetworkUnavailable", "True", 4)], false, 4],
])("with conditions %j a node's readiness is %s since minute %d", (conditions, ready, since) => {
  const node = toNode({ metadata: { creationTimestamp: minute(1) }, status: { conditions } });
  expect(node).toMatchObject({ ready, readyChangedAtMs: since * 60_000 });
});

test("a node keeps only its short annotations", () => {
  const annotations = { short: "x".repeat(256), long: "x".repeat(257) };
  expect(Object.keys(toNode({ metadata: { annotations } }).annotations)).toEqual(["short"]);
});

test("a budget allows nothing until its controller has seen the latest change", () => {
  const allowed = (observedGeneration: number) =>
    toBudget({ metadata: { generation: 2 }, status: { observedGeneration, disruptionsAllowed: 3 } as any })
      .disruptionsAllowed;
  expect([allowed(1), allowed(2)]).toEqual([0, 3]);
});

test("a claim that names a volume is bound only once the binding is complete", () => {
  const spec = { volumeName: "one" };
  expect(toClaim({ spec }).bound).toBe(false);
  expect(toClaim({ metadata: { annotations: { "pv.kubernetes.io/bind-completed": "yes" } }, spec }).bound).toBe(true);
});

test("a volume that is released or being deleted is neither free nor reserved", () => {
  const spec = { claimRef: { namespace: "shop", name: "data" } };
  expect(toVolume({ spec, status: { phase: "Available" } }).claim).toBe("shop/data");
  expect(toVolume({ spec, status: { phase: "Released" } })).toMatchObject({ claim: undefined, available: false });
  const leaving = toVolume({ metadata: { deletionTimestamp: minute(1) }, spec, status: { phase: "Available" } });
  expect(leaving).toMatchObject({ claim: undefined, available: false });
});
