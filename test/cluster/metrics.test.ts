import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { aRig, bearer, READ_TOKEN } from "../http/rig.ts";
import { saveBusyCluster } from "../http/saved.ts";
import { debianProgram } from "./metrics-programs.ts";

function promtool(args, input?) {
  const options = { input, cwd: "infra/prometheus", encoding: "utf8" } as const;
  const { status, stdout, stderr } = spawnSync(debianProgram("promtool", "prometheus"), args, options);
  return status === 0 ? "passed" : stdout + stderr;
}

test("promtool accepts the metrics before the first pass, and with quotes and line breaks in a pool's name", async () => {
  const rig = aRig();
  const scrape = async () => (await rig.app.request("/metrics", { headers: bearer(READ_TOKEN) })).text();
  expect(promtool(["check", "metrics"], await scrape())).toBe("passed");
  await saveBusyCluster(rig.access, '"} 1\n\\ é');
  expect(await scrape()).toContain('node_group="ovh/gpu\\"} 1\\n\\\\ é"');
  expect(promtool(["check", "metrics"], await scrape())).toBe("passed");
});

test("the alert rules are valid, and fire when they should", () => {
  expect(promtool(["check", "rules", "alerts.yaml"])).toBe("passed");
  expect(promtool(["test", "rules", "alerts.test.yaml"])).toBe("passed");
});
