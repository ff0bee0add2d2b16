import type { Hono } from "hono";
import { createApp } from "../lib/http/app.ts";
import { type Deployment, forEachCluster, loadAccess } from "./deployment.ts";

/** A cluster whose settings cannot be read is logged and left out, so that the others are still served. */
export async function loadApp(deployment: Deployment): Promise<Hono> {
  const loaded = new Map<string, Awaited<ReturnType<typeof loadAccess>>>();
  await forEachCluster(deployment.platform, "webhook", deployment.clusters, async (name) =>
    loaded.set(name, await loadAccess(deployment, name, "webhook")),
  );
  if (loaded.size === 0) throw new Error("No cluster's settings could be read");
  const clusters = deployment.clusters.flatMap((name) => loaded.get(name) ?? []);
  return createApp(clusters, deployment.platform, deployment.queue);
}
