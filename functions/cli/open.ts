import { statSync } from "node:fs";
import { errorAt, InputError } from "../../lib/config/error.ts";
import { clusterApiSchema } from "../../lib/config/providers/cluster-api.ts";
import type { Config } from "../../lib/config/schema.ts";
import { discover } from "../../lib/doctor/discover.ts";
import { connectKubernetes } from "../../lib/kubernetes/connect.ts";
import type { Dump } from "../../lib/kubernetes/dump/dump.ts";
import { readDump } from "../../lib/kubernetes/dump/read.ts";
import { DUMP_SERVER, dumpFetch } from "../../lib/kubernetes/dump/serve.ts";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { MIB } from "../../lib/model/quantity.ts";
import { type Platform, systemClock } from "../../lib/platform/platform.ts";
import { type Cluster, connectCluster } from "../../lib/reconcile/cluster.ts";
import { readPieces } from "../node/machine.ts";
import { note, withProgress } from "./output.ts";
import { deadlineFor, defaultConfig, findConfig, quietPlatform } from "./setup.ts";
import { type CommonOptions, DUMP_COMMAND, type Shell } from "./shell.ts";

export interface OpenOptions extends CommonOptions {
  from?: string;
}

/** The cluster and its providers: live, or as a dump holds them. Without a config, its Cluster API pools. */
export async function openCluster(options: OpenOptions, shell: Shell): Promise<Cluster> {
  const { from } = options;
  const given = await findConfig(options, shell, from === undefined ? "reconcile" : "offline");
  let platform = await quietPlatform(shell);
  let config = given ?? defaultConfig();
  if (from !== undefined) {
    const dump = await loadDump(from, shell);
    platform = platformOn(dump, platform);
    const providers = config.providers.filter(({ type }) => type === "cluster-api");
    if (providers.length < config.providers.length)
      note(shell, "OCI and OVHcloud pools are left out: a dump does not hold them.");
    config = { ...config, providers, cluster: { ...config.cluster, server: DUMP_SERVER } };
  }
  if (config.providers.length === 0 && (!given || from !== undefined)) {
    config = { ...config, providers: await findProviders(config, platform, from) };
  }
  return connectCluster(config, platform);
}

async function findProviders(
  config: Config,
  platform: Platform,
  from: string | undefined,
): Promise<Config["providers"]> {
  const kube = await connectKubernetes(config.cluster, platform, config.file);
  const { clusterApi } = await discover(kube, deadlineFor(platform));
  const [site, ...others] = clusterApi;
  if (site && others.length === 0) {
    return [clusterApiSchema.parse({ type: "cluster-api", namespace: site.namespace, clusterName: site.clusterName })];
  }
  const place = { file: from ?? kube.connection.server };
  if (site) {
    const names = clusterApi.map(({ namespace, clusterName }) => `${namespace}/${clusterName ?? ""}`).join(", ");
    throw errorAt(place, `it holds the pools of several clusters (${names}); name one in a config, and pass --config`);
  }
  if (from === undefined) {
    throw new InputError(
      `No config was given, and ${place.file} has no Cluster API pools. Write one with: spillway init`,
    );
  }
  throw errorAt(
    place,
    "it holds no MachineDeployment, MachineSet or MachinePool of this cluster, and only Cluster API pools can be " +
      `planned from a dump; make it with: ${DUMP_COMMAND}`,
  );
}

async function loadDump(from: string, shell: Shell): Promise<Dump> {
  const file = from === "-" ? "standard input" : from;
  const dump = await withProgress(shell, (show) => {
    async function* pieces(): AsyncGenerator<string> {
      let read = 0;
      let size: number | undefined;
      for await (const piece of readPieces(file, from === "-" ? shell.stdin() : undefined)) {
        // A pipe has no size.
        size ??= from === "-" ? 0 : statSync(from).size;
        const total = size > 0 ? ` of ${Math.round(size / MIB)}` : "";
        show(`Reading ${file}: ${Math.round((read += piece.length) / MIB)}${total} MiB`);
        yield piece;
      }
    }
    return readDump(pieces(), file);
  });
  if (dump.collections.size === 0)
    throw errorAt({ file }, `it holds no objects; check that this worked: ${DUMP_COMMAND}`);
  const missing = dump.missingKinds();
  if (missing.length > 0) {
    const lacks = missing.map(({ kind, because }) => `no ${kind}, though ${because}`).join("; ");
    throw errorAt({ file }, `it holds ${lacks}; add ${missing.map(({ plural }) => plural).join()} to kubectl get -A`);
  }
  if (!dump.has("PodDisruptionBudget"))
    note(shell, `${file} holds no PodDisruptionBudget, so none is taken into account.`);
  return dump;
}

/** No call leaves the process, and time stands still just after the dump's, so that a dump always gives the same plan. */
function platformOn(dump: Dump, platform: Platform): Platform {
  const fetch = dumpFetch(dump);
  const clock = { ...systemClock, now: () => dump.latestMs + MINUTE_MS };
  return { ...platform, fetch, fetchWithTls: () => fetch, clock, machine: undefined };
}
