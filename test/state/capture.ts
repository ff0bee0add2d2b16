// Saves the fixtures of the current format: npx tsx test/state/capture.ts
// Released formats must keep opening, so it never overwrites one.
import { writeFile } from "node:fs/promises";
import type { ConfigMap } from "kubernetes-types/core/v1.d.ts";
import { FORMAT_VERSION } from "../../lib/kubernetes/store.ts";
import { setPaused } from "../../lib/reconcile/pause.ts";
import type { World } from "../../lib/simulation/world.ts";
import { githubDelivery, SECRET } from "../http/rig.ts";
import { aBusyCluster, aDearCluster } from "./scenes.ts";

async function captureBusy() {
  const { world } = aBusyCluster();
  const hold = { pool: "general", nodes: 1 };
  world.configure({
    http: { webhooks: { ci: { type: "github", secret: SECRET, runnerLabels: ["self-hosted"], hold } } },
  });
  await world.command((cluster, deadlineMs) => setPaused(cluster, "paused", true, deadlineMs));
  await world.hold("launch", { ...hold, duration: "1h" });
  const created_at = new Date(world.clock.now()).toISOString();
  await world.request("/webhooks/ci", { method: "POST", ...githubDelivery("completed", { created_at }) });
  world.functions.start();
  await world.runUntil(() => Object.values(world.state?.drains ?? {}).some(({ taintedAtMs }) => taintedAtMs));
  return savedIn(world);
}

async function captureDear() {
  const { world } = aDearCluster();
  world.functions.start();
  await world.runUntil(() => world.state?.consolidation && !world.state.lease);
  return savedIn(world);
}

function savedIn(world: World) {
  const configMaps = world.cluster
    .list<ConfigMap>("ConfigMap")
    .map(({ kind, metadata: { namespace, name, labels }, data }) => ({
      kind,
      metadata: { namespace, name, labels },
      data,
    }));
  return { savedAtMs: world.clock.now(), configMaps };
}

const text = JSON.stringify({ busy: await captureBusy(), dear: await captureDear() }, undefined, 2);
await writeFile(new URL(`fixtures/format-${FORMAT_VERSION}.json`, import.meta.url), `${text}\n`, { flag: "wx" });
