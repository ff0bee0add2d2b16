import { examine } from "../../lib/doctor/examine.ts";
import { counted } from "../../lib/model/words.ts";
import { openCluster } from "./open.ts";
import { print, some, withProgress } from "./output.ts";
import { deadlineFor } from "./setup.ts";
import { type CommonOptions, EXIT, type Shell } from "./shell.ts";

export async function doctor(options: CommonOptions & { readOnly?: boolean }, shell: Shell): Promise<number> {
  const cluster = await openCluster(options, shell);
  const findings = await withProgress(shell, (show) => {
    show("Checking the cluster and its pools...");
    return examine(cluster, options.readOnly ?? false, deadlineFor(cluster.platform));
  });
  const failed = findings.filter(({ ok }) => !ok);
  print(shell, options.json, { ok: failed.length === 0, findings }, (page) => {
    page.table(
      ["result", "check", "detail"],
      findings.map(({ ok, check, detail }) => [
        ok ? { text: "ok", tone: "green" } : { text: "FAILED", tone: "red" },
        check,
        detail.replaceAll("\n", "; "),
      ]),
    );
    for (const fix of new Set(failed.flatMap((finding) => finding.fix ?? []))) {
      const checks = failed.filter((finding) => finding.fix === fix).map(({ check }) => check);
      page.paragraph({ text: `To fix ${some(checks)}:`, tone: "bold" }, `  ${fix}`);
    }
    const total = counted(findings.length, "check");
    page.paragraph(failed.length > 0 ? `${failed.length} of ${total} failed.` : `All ${total} passed.`);
  });
  return failed.length > 0 ? EXIT.failed : EXIT.ok;
}
