import { listen, LISTEN_MS } from "../lib/reconcile/listen.ts";
import { type Deployment, forEachCluster, loadAccess, remember } from "./deployment.ts";

/** One invocation watches every cluster, since waiting costs the same for one as for many. */
export function createListener(deployment: Deployment): () => Promise<void> {
  const { platform, queue, clusters } = deployment;
  const connect = remember(platform.clock, (name) => loadAccess(deployment, name, "listen"));
  return async () => {
    const untilMs = platform.clock.now() + LISTEN_MS;
    const failed = await forEachCluster(platform, "listen", clusters, async (name) =>
      listen(await connect(name), queue, untilMs),
    );
    if (failed.length > 0) throw new Error(`Could not watch ${failed.join(", ")}`);
  };
}
