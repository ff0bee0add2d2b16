import { once } from "node:events";
import { hasStatus } from "../../lib/kubernetes/client.ts";
import { MINUTE_MS, SECOND_MS } from "../../lib/model/duration.ts";
import type { Report } from "../../lib/model/status.ts";
import { type LogEntry, messageOf } from "../../lib/platform/platform.ts";
import type { Cluster } from "../../lib/reconcile/cluster.ts";
import { listen, LISTEN_MS } from "../../lib/reconcile/listen.ts";
import { type Preview, preview } from "../../lib/reconcile/preview.ts";
import { INVOCATION_MS } from "../clusters.ts";
import { some } from "./output.ts";

/** Each look reads every pod, so a busy cluster must not cause one after another. */
const SHORTEST_GAP_MS = 5 * SECOND_MS;

/** Plans as `run` would if no other autoscaler were there, and logs each thing that it would do when that first appears. It only reads. */
export class DryRun {
  readonly #cluster: Cluster;
  #said = new Set<string>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async look(): Promise<Report> {
    const deadlineMs = this.#cluster.platform.clock.now() + INVOCATION_MS;
    const seen = await preview(this.#cluster, deadlineMs, { ignoreRivals: true });
    this.#say(remarksOn(seen));
    return seen.report;
  }

  /** Looks once a minute, and when pods become unschedulable, since another autoscaler may soon place them. */
  async watch(stop: AbortSignal): Promise<void> {
    const { config, platform } = this.#cluster;
    const { clock } = platform;
    let cancelTick = (): void => {};
    let cancelGap = (): void => {};
    let mayWatch = config.listen;
    let isBusy = false;
    let isDue = false;
    const wake = async (): Promise<void> => {
      isDue = isBusy;
      if (isBusy || stop.aborted) return;
      isBusy = true;
      await this.look().catch((error: unknown) => this.#say([remark("error", `Could not plan: ${messageOf(error)}`)]));
      if (stop.aborted) return;
      cancelGap = clock.after(SHORTEST_GAP_MS, () => {
        isBusy = false;
        if (isDue) void wake();
      });
    };
    const tick = (): void => {
      void wake();
      cancelTick = clock.after(MINUTE_MS, tick);
      if (!mayWatch) return;
      listen(this.#cluster, { send: wake }, clock.now() + LISTEN_MS, stop).catch((error: unknown) => {
        mayWatch = !hasStatus(error, 403);
        this.#log({ level: "warn", message: `Could not watch pods, so it plans once a minute: ${messageOf(error)}` });
      });
    };
    this.#log({
      level: "info",
      message: "This is a dry run: nothing will be changed, and other autoscalers are ignored",
    });
    tick();
    if (!stop.aborted) await once(stop, "abort");
    cancelTick();
    cancelGap();
  }

  #say(remarks: Remark[]): void {
    for (const { identity, entry } of remarks) if (!this.#said.has(identity)) this.#log(entry);
    this.#said = new Set(remarks.map(({ identity }) => identity));
  }

  #log(entry: LogEntry): void {
    const { platform, config } = this.#cluster;
    platform.log({ ...entry, fields: { cluster: config.cluster.name, dryRun: true, ...entry.fields } });
  }
}

interface Remark {
  identity: string;
  entry: LogEntry;
}

/** A `detail` may hold an age, so it does not make a remark new. */
function remark(level: LogEntry["level"], message: string, fields: LogEntry["fields"] = {}): Remark {
  return { identity: `${message} ${fields.reason}`, entry: { level, message, fields } };
}

function remarksOn({ actions, report, nodes }: Preview): Remark[] {
  const acts = actions.map(({ kind, ...fields }) => {
    const change = fields.to === undefined ? "" : ` from ${fields.from} to ${fields.to}`;
    return remark("info", `Would ${kind} ${fields.node ?? fields.pool}${change}`, { action: kind, ...fields });
  });
  return [
    ...(acts.length > 0 ? acts : [remark("info", "Would do nothing")]),
    ...report.pending
      .filter(({ reason }) => reason === "no-pool-helps")
      .map(({ pods, reason, detail }) => remark("warn", `No pool helps ${some(pods)}`, { reason, detail })),
    ...nodes
      .filter(({ reason }) => reason.startsWith("unneeded"))
      .map(({ node, ...fields }) => remark("info", `Would remove ${node} if it stays unneeded`, { node, ...fields })),
    ...report.problems.map(({ reason, detail }) => remark("warn", detail, { reason })),
  ];
}
