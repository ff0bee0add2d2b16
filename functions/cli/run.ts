import { once } from "node:events";
import { InputError } from "../../lib/config/error.ts";
import type { Config } from "../../lib/config/schema.ts";
import { readOverview } from "../../lib/http/overview.ts";
import type { Report } from "../../lib/model/status.ts";
import { type LogEntry, messageOf, type Platform } from "../../lib/platform/platform.ts";
import { type Cluster, connectCluster, ensureNamespaces } from "../../lib/reconcile/cluster.ts";
import { runPass } from "../../lib/reconcile/pass.ts";
import { checkNames, INVOCATION_MS } from "../clusters.ts";
import { startRuntime } from "../node/runtime.ts";
import { defaultFile, readConfig } from "./setup.ts";
import { DEFAULT_CONFIG, EXIT, type Shell } from "./shell.ts";
import { gapIn } from "./views.ts";

export interface RunOptions {
  config?: string[];
  port: number;
  host: string;
  once?: boolean;
  dryRun?: boolean;
  json?: boolean;
  logLevel?: LogEntry["level"];
}

export async function run(options: RunOptions, shell: Shell): Promise<number> {
  const { json, logLevel, port, host } = options;
  const platform = await shell.platform({ logTo: shell.stdout, logFormat: json ? "json" : undefined, logLevel });
  const role = options.once || options.dryRun ? "reconcile" : undefined;
  const configs: Config[] = [];
  for (const file of options.config ?? [defaultFile(shell)]) {
    if (file === undefined) {
      throw new InputError(
        `There is no ${DEFAULT_CONFIG} here. Write one with \`spillway init\`, or name one with --config.`,
      );
    }
    configs.push(await readConfig(file, shell, role));
  }
  checkNames(configs);
  for (const { file, providers } of configs) {
    if (providers.length === 0)
      platform.log({ level: "warn", message: `${file} lists no providers, so no pool is scaled` });
  }

  if (options.dryRun) {
    const { DryRun } = await import("./dry-run.ts");
    if (options.once) return forEachCluster(configs, platform, (cluster) => new DryRun(cluster).look().then(failOnGap));
    const stop = shell.stopSignal();
    return forEachCluster(configs, platform, (cluster) => new DryRun(cluster).watch(stop));
  }
  if (options.once) return forEachCluster(configs, platform, onePass);

  const stop = shell.stopSignal();
  const runtime = await startRuntime({ configs, platform, http: { port, host } });
  const clusters = configs.map(({ cluster }) => cluster.name).join();
  platform.log({ level: "info", message: "Spillway is running", fields: { url: runtime.url, clusters } });
  if (!stop.aborted) await once(stop, "abort");
  await runtime.stop();
  platform.log({ level: "info", message: "Spillway has stopped" });
  return EXIT.ok;
}

async function onePass(cluster: Cluster): Promise<void> {
  const deadlineMs = cluster.platform.clock.now() + INVOCATION_MS;
  await ensureNamespaces(cluster, deadlineMs);
  await runPass(cluster, deadlineMs);
  const { status } = await readOverview(cluster, deadlineMs);
  if (status) failOnGap(status.report);
  cluster.platform.log({
    level: "info",
    message: "The pass has finished",
    fields: { cluster: cluster.config.cluster.name },
  });
}

/** Whoever runs one pass from a script has only the exit code to go by. */
function failOnGap(report: Report): void {
  const gap = gapIn(report);
  if (gap) throw new Error(gap);
}

/** Side by side, so that one cluster's trouble stays with it. */
async function forEachCluster(
  configs: readonly Config[],
  platform: Platform,
  work: (cluster: Cluster) => Promise<void>,
): Promise<number> {
  const clusters = await Promise.all(configs.map((config) => connectCluster(config, platform)));
  let code: number = EXIT.ok;
  await Promise.all(
    clusters.map((cluster) =>
      work(cluster).catch((error: unknown) => {
        platform.log({ level: "error", message: messageOf(error), fields: { cluster: cluster.config.cluster.name } });
        code = Math.max(code, error instanceof InputError ? EXIT.badInput : EXIT.failed);
      }),
    ),
  );
  return code;
}
