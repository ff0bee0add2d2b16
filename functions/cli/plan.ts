import type { Cluster } from "../../lib/reconcile/cluster.ts";
import { type Preview, preview } from "../../lib/reconcile/preview.ts";
import { openCluster, type OpenOptions } from "./open.ts";
import { print, some, withProgress } from "./output.ts";
import { deadlineFor } from "./setup.ts";
import { EXIT, type Shell } from "./shell.ts";
import { gapIn, showReport, summarize } from "./views.ts";

export interface PlanOptions extends OpenOptions {
  ignoreRivals?: boolean;
}

export function previewWithProgress(cluster: Cluster, { ignoreRivals }: PlanOptions, shell: Shell): Promise<Preview> {
  return withProgress(shell, (show) => {
    show("Reading the cluster and its pools, and planning...");
    return preview(cluster, deadlineFor(cluster.platform), { ignoreRivals });
  });
}

export async function plan(options: PlanOptions, shell: Shell): Promise<number> {
  const cluster = await openCluster(options, shell);
  const { actions, report, nodes } = await previewWithProgress(cluster, options, shell);
  const gap = gapIn(report);
  print(shell, options.json, { actions, report, nodes }, (page) => {
    page.paragraph(summarize(report), {
      text: `Spillway would do${actions.length > 0 ? ":" : " nothing now."}`,
      tone: "bold",
    });
    page.table(
      ["action", "pool", "change", "reason", "detail"],
      actions.map(({ kind, pool, node, from, to, reason, detail }) => [
        { text: kind, tone: kind === "grow" ? "green" : "yellow" },
        pool,
        node ?? (to === undefined ? undefined : `${from} -> ${to}`),
        reason,
        detail,
      ]),
    );
    showReport(page, report, cluster.kube.now());
    const reasons = [...new Set(nodes.map(({ reason }) => reason))];
    page.table(
      ["nodes", "reason"],
      reasons.map((reason) => [some(nodes.filter((node) => node.reason === reason).map(({ node }) => node)), reason]),
    );
    if (gap) page.paragraph({ text: gap, tone: "red" });
    page.paragraph({ text: "Nothing was changed. For more, run spillway explain pod/NAME or node/NAME.", tone: "dim" });
  });
  return gap ? EXIT.failed : EXIT.ok;
}
