import { expect, test } from "vitest";
import { INVOCATION_MS } from "../../functions/clusters.ts";
import { createReconciler } from "../../functions/reconcile.ts";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { isCloudCall } from "../../lib/simulation/faults.ts";
import { simulatedPlatform } from "../../lib/simulation/network.ts";
import { Process } from "../../lib/simulation/process.ts";
import { World } from "../../lib/simulation/world.ts";

test.each([0, 900, 7000])(
  "a resize is polled every 2 s for 20 minutes by one chain at a time, with the schedule up to %d ms off",
  async (jitterMs) => {
    const world = new World({ scheduled: false });
    world.addPool("workers", { bootMs: 30 * MINUTE_MS });
    world.addPod("web", { cpu: 3 });
    const { clock, cluster, wire } = world;
    const config = JSON.stringify({
      cluster: { server: cluster.origin, token: cluster.token },
      providers: [world.clouds.clusterApi.providerConfig()],
      scaleUp: { provisionTimeout: "1h" },
    });
    const platform = simulatedPlatform(wire.fetchFor(new Process("lambda", clock, 0)), clock);
    const seen = { running: 0, mostRunning: 0, mostHops: 0 };

    /** Counts hops as Lambda does, and not by what the messages say. */
    function invoke(hops, work) {
      const send = async (wake, delayMs = 0) =>
        void clock.after(delayMs + 30, () =>
          invoke(hops + 1, (next) => next.consume([{ body: JSON.stringify(wake) }], clock.now() + INVOCATION_MS)),
        );
      const readSettings = async () => ({ config, values: {} });
      seen.mostHops = Math.max(seen.mostHops, hops);
      seen.mostRunning = Math.max(seen.mostRunning, ++seen.running);
      work(createReconciler({ platform, queue: { send }, clusters: ["default"], readSettings })).then(
        () => seen.running--,
      );
    }
    for (let minute = 0; minute < 20; minute++) {
      clock.after(minute * MINUTE_MS + jitterMs * world.random(), () => invoke(1, (first) => first.schedule()));
    }
    await world.runFor(20 * MINUTE_MS);

    const looks = wire.calls.filter((call) => isCloudCall(call) && call.url.pathname.endsWith("/machines"));
    const gaps = looks.slice(1).map(({ atMs }, index) => atMs - looks[index].atMs);
    expect(Math.max(...gaps)).toBeLessThan(2500);
    expect(looks.length).toBeGreaterThan(20 * 28);
    expect(looks.length).toBeLessThan(20 * 36);
    expect(seen.mostRunning).toBeLessThanOrEqual(4);
    expect(seen.mostHops).toBeLessThan(16);
    expect(world.resizes()).toMatchObject([{ to: 1 }]);
  },
);
