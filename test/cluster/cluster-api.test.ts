import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { nodePlatform } from "../../functions/node/platform.ts";
import type { Platform } from "../../lib/platform/platform.ts";
import { createClusterApiProvider } from "../../lib/providers/cluster-api/provider.ts";
import type { Provider } from "../../lib/reconcile/provider.ts";
import { valueOf } from "../providers/bench.ts";
import { type ClusterApiStandIn, startClusterApi, type StandInPool } from "./cluster-api.ts";
import { type ControlPlane, startControlPlane } from "./control-plane.ts";

const ROLES = readFileSync(new URL("../../infra/kubernetes/cluster-api.yaml", import.meta.url), "utf8");

const soon = () => Date.now() + 30_000;
const states = ({ machines }: StandInPool) => machines.map(({ state }) => state).join();

describe.each(["v1beta1", "v1beta2"] as const)("on a real API server with Cluster API's %s CRDs", (version) => {
  let plane: ControlPlane;
  let clusterApi: ClusterApiStandIn;
  let kubeconfig: string;
  let provider: Provider;

  /** It has only the rights of the shipped Roles. */
  function aProvider(platform: Platform = nodePlatform({})) {
    const config = { type: "cluster-api" as const, namespace: "default", management: { kubeconfig } };
    return createClusterApiProvider(config, {
      platform,
      kube: plane.kube,
      file: kubeconfig,
      isConfigured: () => false,
    });
  }
  const read = async ({ id }: StandInPool) => valueOf(await provider.readPool(id, soon()))!;

  beforeAll(async () => {
    plane = await startControlPlane({ scheduler: false, kubelets: false });
    clusterApi = await startClusterApi(plane, version);
    await plane.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: "spillway" } });
    const metadata = { name: "reconcile", namespace: "spillway" };
    await plane.create({ apiVersion: "v1", kind: "ServiceAccount", metadata });
    await plane.apply(ROLES);
    kubeconfig = await plane.kubeconfigFor(metadata.namespace, metadata.name);
    provider = aProvider();
    await plane.until("the rights to take effect", async () => (await provider.listPools(soon())).ok);
  });

  afterAll(async () => {
    try {
      await clusterApi?.stop();
    } finally {
      await plane?.stop();
    }
  });

  test.each(["MachineDeployment", "MachineSet", "MachinePool"] as const)(
    "a %s grows from zero, gives back what fails, and shrinks to zero by name",
    async (kind) => {
      const name = kind.toLowerCase();
      const pool = await clusterApi.addPool({ name, cpu: 8, memoryGi: 32 }, { kind, stock: 3, bootMs: 0 });
      const remove = async (from: number, instanceIds: string[], replace = false) =>
        valueOf(await provider.remove(pool.id, { from, instanceIds, replace, token: "t" }, soon()));
      const { pools } = valueOf(await provider.listPools(soon()));
      expect(pools.find(({ id }) => id === pool.id)).toMatchObject({
        target: 0,
        template: { allocatable: { cpu: 8000 } },
      });

      valueOf(await provider.grow(pool.id, { from: 0, to: 4, token: "t" }, soon()));
      await plane.until("the launches", () => states(pool) === "running,running,running,failed");
      expect((await read(pool)).instances).toMatchObject([
        ...[0, 1, 2].map((serial) => ({ state: "running", providerIds: [`simulated:///${name}-${serial}`] })),
        { state: "failed", failure: { kind: "capacity" } },
      ]);

      expect(valueOf(await provider.giveBack(pool.id, { from: 4, floor: 0 }, soon()))).toEqual({ target: 3 });
      await plane.until("the failed Machine to go", () => states(pool) === "running,running,running");
      await remove(3, [`${name}-2`]);
      await plane.until("a node to go", () => pool.machines.length === 2);
      await remove(2, [`${name}-1`], true);
      await plane.until(
        "its replacement",
        () => pool.machines[1]?.name === `${name}-4` && states(pool) === "running,running",
      );
      expect(pool.machines.map((machine) => machine.name)).toEqual([`${name}-0`, `${name}-4`]);

      await remove(2, [`${name}-0`, `${name}-4`]);
      await plane.until("the pool to empty", () => pool.machines.length === 0);
      expect(clusterApi.resizes.filter((resize) => resize.pool === name).map(({ to }) => to)).toEqual([4, 3, 2, 0]);
    },
  );

  test("a resize that lands just before ours is not overwritten, and our mark is lifted", async () => {
    const pool = await clusterApi.addPool({ name: "raced", cpu: 4, memoryGi: 16, size: 2 });
    const platform = nodePlatform({});
    const overtaken = aProvider({
      ...platform,
      fetchWithTls: (tls) => async (url, init) => {
        if (url.endsWith("/scale")) await plane.write("PATCH", pool.path, { spec: { replicas: 5 } });
        return platform.fetchWithTls(tls)(url, init);
      },
    });

    const result = await overtaken.remove(
      pool.id,
      { from: 2, instanceIds: ["raced-1"], replace: false, token: "t" },
      soon(),
    );

    expect(result).toMatchObject({ failure: { kind: "conflict" } });
    expect((await plane.get(pool.path)).spec.replicas).toBe(5);
    const machine = await plane.get(`/apis/cluster.x-k8s.io/${version}/namespaces/default/machines/raced-1`);
    expect(machine.metadata.annotations ?? {}).toEqual({});
  });

  test("the shipped Roles pass the diagnosis", async () => {
    await clusterApi.addPool({ name: "checked", cpu: 4, memoryGi: 16 });

    const findings = await provider.diagnose(soon());

    expect(findings.filter(({ ok }) => !ok)).toEqual([]);
    expect(findings.map(({ check }) => check)).toContain("patch machinedeployments/scale");
  });
});
