import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readRecord } from "../../lib/holds/store.ts";
import { FORMAT_VERSION } from "../../lib/kubernetes/store.ts";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { DRAIN_TAINT } from "../../lib/model/node.ts";
import { memoryStore, scanStore, stateStore, statusStore } from "../../lib/reconcile/stores.ts";
import { aBusyCluster, aDearCluster } from "./scenes.ts";

const FORMATS = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

function load(format: number, scene: "busy" | "dear") {
  const file = new URL(`fixtures/format-${format}.json`, import.meta.url);
  const { savedAtMs, configMaps } = JSON.parse(readFileSync(file, "utf8"))[scene];
  const saved = (name) => JSON.parse(configMaps.find(({ metadata }) => metadata.name === name).data.json);
  return { savedAtMs, configMaps, saved };
}

describe.each(FORMATS)("a busy cluster's state, saved in format %i", (format) => {
  const { savedAtMs, configMaps, saved } = load(format, "busy");
  const [draining = ""] = Object.keys(saved("spillway-state").drains);

  /** The cluster as it was at that moment, before any function has run. */
  function restore() {
    const scene = aBusyCluster(savedAtMs);
    scene.slow.resizeByHand(1);
    scene.world.cluster.kubelets.taint(draining, { key: DRAIN_TAINT, effect: "NoSchedule" });
    for (const configMap of configMaps) scene.world.apply(configMap);
    return scene;
  }

  test.each([
    ["spillway-state", stateStore],
    ["spillway-status", statusStore],
    ["spillway-scan", scanStore],
    ["spillway-templates", memoryStore],
  ])("%s opens with nothing left out", async (name, storeOf) => {
    const read = await restore().world.command<unknown>((cluster, deadlineMs) => storeOf(cluster).read(deadlineMs));

    expect(read).toMatchObject({ value: saved(name) });
  });

  test("a hold and a tombstone are found by their keys, and open with nothing left out", async () => {
    const { world } = restore();
    const records = configMaps
      .filter(({ metadata }) => metadata.namespace === "spillway-holds")
      .map(({ data }) => JSON.parse(data.json));

    expect(records.map((record) => "demand" in record)).toEqual([true, false]);
    for (const record of records) {
      const read = await world.command((cluster, deadlineMs) => readRecord(cluster, record, deadlineMs));
      expect(read).toMatchObject({ value: record });
    }
  });

  test("passes carry on with the order, the backoff, the drain, the pause, the hold and the journal", async () => {
    const { world, general, scarce, slow } = restore();
    const before = saved("spillway-state");

    world.functions.start();
    await world.runFor(MINUTE_MS);

    // A drain that had been forgotten would be undone, and an order would no longer be ours.
    expect(world.resizes()).toMatchObject([{ pool: "general", from: 2, to: 1 }]);
    expect(world.nodes(general).map(({ metadata }) => metadata.name)).not.toContain(draining);
    expect(world.state?.pools[slow.id]?.order).toMatchObject({
      ours: true,
      startedAtMs: before.pools[slow.id].order.startedAtMs,
    });
    expect(world.status?.report.pools.find(({ id }) => id === scarce.id)?.backoff).toMatchObject({
      untilMs: before.pools[scarce.id].backoff.untilMs,
    });
    expect(world.status?.report.holds).toMatchObject([{ key: "launch" }]);
    expect(world.state?.journal).toEqual([...before.journal, expect.objectContaining({ kind: "remove" })]);

    await world.runFor(15 * MINUTE_MS);

    // But for the pause, its empty node would be gone by now.
    expect(world.targets()).toEqual({ paused: 1, general: 1, scarce: 0, slow: 1 });
    expect(world.pod("report")?.phase).toBe("Running");
    expect(world.logs.filter(({ level }) => level !== "info")).toEqual([]);
  });
});

test.each(FORMATS)(
  "a consolidation saved in format %i opens whole, and ends without a second purchase",
  async (format) => {
    const { savedAtMs, configMaps, saved } = load(format, "dear");
    const { world, cheap } = aDearCluster(savedAtMs);
    cheap.resizeByHand(1);
    for (const configMap of configMaps) world.apply(configMap);
    expect([world.state, world.scan]).toMatchObject([saved("spillway-state"), saved("spillway-scan")]);

    world.functions.start();
    await world.runUntil(() => !world.state?.consolidation);

    expect(world.resizes()).toMatchObject([{ pool: "dear", from: 1, to: 0 }]);
    expect(world.state?.counters.nodesRemoved).toEqual({ consolidation: 1 });
  },
);
