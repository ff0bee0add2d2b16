import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { DUMP_COMMAND } from "../../functions/cli/shell.ts";
import { startClusterApi } from "./cluster-api.ts";
import { startControlPlane } from "./control-plane.ts";
import { findProgram } from "./control-plane/programs.ts";
import { installAccounts } from "./rbac.ts";

const BIN = resolve(process.env.SPILLWAY_DIST ?? "dist", "spillway.js");

let plane, capi, pool, kubeconfigs;

// The tests are one user's first day, in order.
beforeAll(async () => {
  plane = await startControlPlane();
  capi = await startClusterApi(plane);
  kubeconfigs = { ...(await installAccounts(plane)), admin: plane.kubeconfig };
  pool = await capi.addPool({ name: "workers", cpu: 4, memoryGi: 16, size: 1, min: 1, max: 5 });
  for (const [name, cpu] of Object.entries({ resident: "3", report: "3", giant: "64" })) {
    const containers = [{ name: "main", image: "pause", resources: { requests: { cpu } } }];
    await plane.create({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { containers } });
    await plane.until(`a verdict on ${name}`, async () => (await podNamed(name)).status.conditions);
  }
});

afterAll(async () => {
  await capi?.stop();
  await plane?.stop();
});

const podNamed = (name) => plane.get(`/api/v1/namespaces/default/pods/${name}`);

function start(account, ...args) {
  const child = spawn(process.execPath, [BIN, ...args], {
    cwd: plane.dir,
    env: { HOME: plane.dir, KUBECONFIG: kubeconfigs[account] },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { out: "", err: "" };
  child.stdout.on("data", (text) => (seen.out += text));
  child.stderr.on("data", (text) => (seen.err += text));
  return { child, seen, ended: once(child, "close").then(([code]) => ({ code, ...seen })) };
}

const spillway = (account, ...args) => start(account, ...args).ended;

async function json(account, ...args) {
  const { out, err } = await spillway(account, ...args, "--json");
  if (!out) throw new Error(err);
  return JSON.parse(out);
}

test("init writes a config for the cluster", async () => {
  expect(await json("admin", "init")).toMatchObject({ file: "spillway.yaml", pools: 1 });
});

test("doctor passes the account that runs Spillway, and names what the read-only one lacks", async () => {
  expect((await json("run", "doctor")).findings.filter(({ ok }) => !ok)).toEqual([]);
  expect((await json("plan", "doctor", "--read-only")).findings.filter(({ ok }) => !ok)).toEqual([]);
  expect(await spillway("plan", "doctor")).toMatchObject({
    code: 1,
    out: expect.stringMatching(/FAILED +right: pods\/eviction/),
  });
});

test.each(["json", "yaml"])("kubectl's dump in %s gives the live plan", async (format) => {
  const { actions, report } = await json("plan", "plan");
  expect(actions).toMatchObject([{ kind: "grow", from: 1, to: 2 }]);
  const args = DUMP_COMMAND.replace("-o json", `-o ${format}`).split(" ").slice(1, -2);
  const env = { HOME: plane.dir, KUBECONFIG: plane.kubeconfig };
  const { stdout } = await promisify(execFile)(findProgram("kubectl"), args, { env, maxBuffer: Infinity });
  writeFileSync(join(plane.dir, "dump"), stdout);
  expect(await json("nobody", "plan", "--from", "dump")).toMatchObject({ actions, report });
});

test("explain says why no pool helps a pod", async () => {
  expect(await json("plan", "explain", "pod/giant")).toMatchObject({ pools: [{ reason: "insufficient-resources" }] });
});

test("a dry run needs only the read-only account, and ends cleanly on a signal", async () => {
  const { child, seen, ended } = start("plan", "run", "--dry-run");
  await plane.until("its first plan", () => seen.out.includes("Would grow"));
  child.kill("SIGINT");
  expect(await ended).toMatchObject({
    code: 0,
    err: "",
    out: expect.not.stringMatching(/"level":"(warn|error)".*403/),
  });
  expect(capi.resizes).toEqual([]);
});

test("run obeys a pause, then places the pod and fills a hold, and ends cleanly on a signal", async () => {
  expect((await json("run", "pause")).paused.cluster).toBe(true);
  expect((await spillway("run", "run", "--once")).code).toBe(0);
  expect(capi.resizes).toEqual([]);
  await json("run", "resume");
  await json("run", "hold", "create", "launch", "--pool", "workers", "--nodes", "3");

  const { child, seen, ended } = start("run", "run", "--port", "0");
  await plane.until("the pod to be placed", async () => (await podNamed("report")).spec.nodeName);
  const [, url] = await plane.until("its address", () => /"url":"(.*?)"/.exec(seen.out));
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  await plane.until(
    "the status to show the nodes",
    async () => (await json("plan", "status")).status.report.pools[0].ready === 3,
    90_000,
  );
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ code: 0, err: "" });
  expect(pool.target).toBe(3);
});
