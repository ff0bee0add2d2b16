import { clusterApiSchema } from "../../../lib/config/providers/cluster-api.ts";
import { createClusterApiProvider } from "../../../lib/providers/cluster-api/provider.ts";
import type { ProviderContext } from "../../../lib/providers/context.ts";
import type { Site } from "../../../lib/simulation/cloud.ts";
import { ClusterApiCloud, type ClusterApiOptions } from "../../../lib/simulation/cluster-api/cloud.ts";
import { KubernetesApi } from "../../../lib/simulation/kubernetes/api.ts";
import { Bench, valueOf } from "../bench.ts";

/** The bench's workload cluster serves nothing, so every test also uses a separate management cluster. */
export function clusterApi(site: Site, options: ClusterApiOptions = {}, settings: object = {}) {
  const api = new KubernetesApi(site.clock);
  const cloud = new ClusterApiCloud(site, api, options);
  const management = { server: api.origin, token: api.token };
  const config = clusterApiSchema.parse({ ...cloud.providerConfig(), management, ...settings });
  return {
    api,
    cloud,
    servers: [api],
    createProvider: (context: ProviderContext) => createClusterApiProvider(config, context),
    silentAbout: options.failuresShowAs === "condition" ? (["capacity", "quota"] as const) : undefined,
  };
}

/** A bench with one pool, `web`, whose Machines are `web-0`, `web-1` and so on. */
export function withPool(size: number, options: ClusterApiOptions = {}, settings: object = {}) {
  const bench = new Bench((site) => clusterApi(site, options, settings));
  const { api, cloud } = bench.subject;
  const pool = cloud.addPool({ name: "web", cpu: 4, memoryGi: 16, max: 10, size });
  const patch = (change: object) => api.patch(pool.id.split("/")[0]!, pool.key, change);
  return {
    bench,
    api,
    pool,
    patch,
    annotate: (annotations: Record<string, string | null>) => patch({ metadata: { annotations } }),
    tryList: () => bench.call((provider, deadlineMs) => provider.listPools(deadlineMs)),
    list: async () => valueOf(await bench.call((provider, deadlineMs) => provider.listPools(deadlineMs))),
    marked: () =>
      api
        .list("Machine")
        .filter(({ metadata }) => Object.keys(metadata.annotations ?? {}).some((key) => key.endsWith("delete-machine")))
        .map(({ metadata }) => metadata.name),
  };
}
