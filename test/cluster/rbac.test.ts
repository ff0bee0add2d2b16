import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startControlPlane } from "./control-plane.ts";
import { installAccounts, isAllowed } from "./rbac.ts";

let plane;

beforeAll(async () => {
  plane = await startControlPlane({ scheduler: false, kubelets: false });
  await installAccounts(plane);
});
afterAll(() => plane?.stop());

const machines = { group: "cluster.x-k8s.io", namespace: "default" };

test.each([
  [
    "resize a pool",
    { ...machines, verb: "patch", resource: "machinedeployments", subresource: "scale" },
    ["reconcile"],
  ],
  ["change a pool's definition", { ...machines, verb: "patch", resource: "machinedeployments" }, []],
  ["delete a Machine", { ...machines, verb: "delete", resource: "machines" }, ["reconcile"]],
  ["taint a node", { verb: "patch", resource: "nodes" }, ["reconcile"]],
  ["delete a node", { verb: "delete", resource: "nodes" }, []],
  ["evict a pod", { verb: "create", resource: "pods", subresource: "eviction" }, ["reconcile"]],
  ["delete a pod", { verb: "delete", resource: "pods", namespace: "default" }, []],
  ["list pods", { verb: "list", resource: "pods" }, ["reconcile", "listen", "plan"]],
  ["read the functions' tokens", { verb: "get", resource: "secrets", namespace: "spillway" }, []],
  ["read state", { verb: "get", resource: "configmaps", namespace: "spillway" }, ["reconcile", "webhook", "plan"]],
  ["write state", { verb: "update", resource: "configmaps", namespace: "spillway" }, ["reconcile"]],
  ["store a hold", { verb: "create", resource: "configmaps", namespace: "spillway-holds" }, ["webhook"]],
  ["read others' settings", { verb: "get", resource: "configmaps", namespace: "kube-system", name: "coredns" }, []],
])("only the right accounts may %s", async (_, right, expected) => {
  const allowed = [];
  for (const account of ["reconcile", "listen", "webhook", "plan"]) {
    if (await isAllowed(plane, account, right)) allowed.push(account);
  }
  expect(allowed).toEqual(expected);
  expect(await isAllowed(plane, "run", right)).toBe(expected.length > 0);
});

test("each function's token belongs to its own account", async () => {
  await plane.apply(readFileSync(new URL("../../infra/kubernetes/tokens.yaml", import.meta.url), "utf8"));
  const secrets = await plane.list("/api/v1/namespaces/spillway/secrets");
  expect(
    secrets.map(({ metadata }) => [metadata.name, metadata.annotations["kubernetes.io/service-account.name"]]),
  ).toEqual([
    ["listen-token", "listen"],
    ["reconcile-token", "reconcile"],
    ["webhook-token", "webhook"],
  ]);
});
