import { readFileSync } from "node:fs";
import type { ControlPlane } from "./control-plane.ts";

const ACCOUNTS = ["reconcile", "listen", "webhook", "plan"] as const;

/**
 * Applies infra/kubernetes, with the Cluster API rights in `default`, and gives a kubeconfig file for each account.
 * `run` has the three functions' rights together, as `spillway run` needs them.
 */
export async function installAccounts(plane: ControlPlane) {
  for (const file of ["accounts", "cluster-api"]) {
    await plane.apply(readFileSync(new URL(`../../infra/kubernetes/${file}.yaml`, import.meta.url), "utf8"));
  }
  const kubeconfigs = {} as Record<(typeof ACCOUNTS)[number] | "run", string>;
  for (const name of [...ACCOUNTS, "run"] as const) kubeconfigs[name] = await plane.kubeconfigFor("spillway", name);
  // The authorizer learns of bindings in the order they were made, a moment later.
  await plane.until("the rights to take effect", () =>
    isAllowed(plane, "reconcile", {
      verb: "delete",
      group: "cluster.x-k8s.io",
      resource: "machines",
      namespace: "default",
    }),
  );
  return kubeconfigs;
}

export async function isAllowed(plane: ControlPlane, account: string, resourceAttributes: object): Promise<boolean> {
  const spec = { user: `system:serviceaccount:spillway:${account}`, resourceAttributes };
  return (await plane.write("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
}
