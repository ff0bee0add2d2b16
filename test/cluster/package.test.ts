import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../runtimes/bundles.ts";
import { liveWorld, TOKENS } from "../runtimes/live-world.ts";
import { until } from "../runtimes/loopback.ts";

const scratch = mkdtempSync(join(tmpdir(), "spillway-package-"));
const source = join(scratch, "source");
afterAll(() => rmSync(scratch, { recursive: true }));

async function run(cwd, command, args, env = {}) {
  return (await promisify(execFile)(command, args, { cwd, env: { ...process.env, ...env } })).stdout;
}

// A repository of the work tree as it is now, since packing rebuilds dist.
beforeAll(async () => {
  const files = await run(ROOT, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(source, file));
  }
  await run(source, "git", ["init"]);
  await run(source, "git", ["add", "."]);
  await run(source, "git", ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Package"]);
});

async function tarball() {
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"), "junction");
  await run(source, "npm", ["pack", "--pack-destination", scratch]);
  return join(
    scratch,
    readdirSync(scratch).find((name) => name.endsWith(".tgz")),
  );
}

describe.each([
  ["npm pack", tarball],
  ["a git URL", () => `git+${pathToFileURL(source).href}`],
])("installed from %s", (_, locate) => {
  const project = mkdtempSync(join(scratch, "project-"));
  const command = (name, args, env = {}) => run(project, join(project, "node_modules/.bin", name), args, env);
  let live;

  beforeAll(async () => {
    writeFileSync(join(project, "package.json"), "{}");
    await run(project, "npm", ["install", "--no-audit", "--no-fund", await locate()]);
    live = await liveWorld("prod", { workers: {} });
    writeFileSync(join(project, "spillway.json"), JSON.stringify(live.config));
  }, 900_000);
  afterAll(() => live?.stop());

  test("it brings no other package", () => {
    expect(readdirSync(join(project, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["spillway"]);
  });

  test("the demo runs to its end", async () => {
    expect(await command("spillway", ["demo"])).toContain("For a cluster of your own");
  });

  test("plan foresees the resize that run then makes", async () => {
    live.world.addPod("web", { cpu: 3 });
    await until("the scheduler's verdict", () => live.world.cluster.get("Pod", "default/web").status.conditions);
    const plan = JSON.parse(await command("spillway", ["plan", "--config", "spillway.json", "--json"], TOKENS));
    expect(plan.actions).toMatchObject([{ from: 0, to: 1 }]);
    expect(live.world.targets()).toEqual({ workers: 0 });
    await command("spillway", ["run", "--config", "spillway.json", "--once"], TOKENS);
    expect(live.world.targets()).toEqual({ workers: 1 });
  });

  test("it has what deploying needs, once the platform's own tools are added", async () => {
    const deploy = (target, env = {}) =>
      command("spillway-deploy", [target, "--config", "spillway.json", "--dry-run"], { ...TOKENS, ...env });
    await expect(deploy("aws")).rejects.toThrow(/npm install aws-cdk aws-cdk-lib constructs/);
    for (const name of ["aws-cdk-lib", "constructs"]) {
      symlinkSync(join(ROOT, "node_modules", name), join(project, "node_modules", name), "junction");
    }
    expect(await deploy("aws")).toContain("Synthesised");
    const PATH = [join(ROOT, "node_modules/.bin"), process.env.PATH].join(delimiter);
    const offline = { WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true" };
    expect(await deploy("cloudflare", { PATH, ...offline })).toContain("SPILLWAY_WAKE_UPS");
    expect(readdirSync(join(project, "node_modules/spillway/infra/kubernetes"))).toContain("accounts.yaml");
  });
});
