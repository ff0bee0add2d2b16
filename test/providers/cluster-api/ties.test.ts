import { describe, expect, test } from "vitest";
import { World } from "../../../lib/simulation/world.ts";
import { minutes } from "../../scenario.ts";

const condition = (type, status) => ({ conditions: [{ type, status }] });

describe.each([
  ["v1beta1", "default", condition("NodeHealthy", "False")],
  ["v1beta1", "default", condition("HealthCheckSucceeded", "False")],
  ["openshift", "openshift-machine-api", { errorMessage: "it is gone", ...condition("InstanceExists", "False") }],
] as const)("where %s in %s ranks a Machine with %j as high as a marked one", (flavour, namespace, status) => {
  function aWorld(options) {
    const world = new World({
      config: { scaleDown: { unneededTime: "1m", delayAfterAdd: "0s" } },
      switches: { clusterApi: { flavour, marksTie: true } },
    });
    const pool = world.addPool("web", options);
    const sicken = (name) => world.cluster.patch("Machine", `${namespace}/${name}`, { status });
    return { world, pool, sicken, machines: () => pool.machines.map(({ nodeName }) => nodeName) };
  }

  test("a busy unhealthy node is not taken for an empty one, and both leave once it is idle", async () => {
    const { world, sicken, machines } = aWorld({ size: 2 });
    world.addPod("db", { cpu: 3, nodeName: "web-0" });
    sicken("web-0");
    await world.runFor(minutes(4));
    expect([machines(), world.calls(/^PATCH .*nodes\/web-1/)]).toEqual([["web-0", "web-1"], []]);

    world.cluster.remove("Pod", "default/db");
    await world.runUntil(() => machines().length === 0, minutes(30));
  });

  test("a drained node stays if another turns unhealthy just before its removal", async () => {
    const { world, sicken, machines } = aWorld({ size: 2 });
    world.addPod("db", { cpu: 3, nodeName: "web-0" });
    await world.runUntil(() => world.calls(/^PATCH .*nodes\/web-1/).length > 0);
    sicken("web-0");
    await world.runFor(minutes(1));
    expect(machines()).toEqual(["web-0", "web-1"]);
  });

  test("a give-back waits for a busy unhealthy node, and goes through once that node is down and idle", async () => {
    const { world, pool, sicken, machines } = aWorld({ size: 1, stock: 1 });
    world.addPod("db", { cpu: 3, nodeName: "web-0" });
    world.addPod("report", { cpu: 3 });
    sicken("web-0");
    await world.runFor(minutes(3));
    expect([pool.target, machines()]).toEqual([2, ["web-0", "web-1"]]);
    expect(world.status?.report.problems).toMatchObject([{ detail: expect.stringContaining("web-0 is unhealthy") }]);

    for (const name of ["db", "report"]) world.cluster.remove("Pod", `default/${name}`);
    world.cluster.kubelets.setReady("web-0", false);
    await world.runUntil(() => pool.target < 2, minutes(3));
  });
});
