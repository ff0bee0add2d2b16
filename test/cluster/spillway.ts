import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { startClusterApi } from "./cluster-api.ts";
import { startControlPlane } from "./control-plane.ts";
import { installAccounts } from "./rbac.ts";

const BIN = resolve(process.env.SPILLWAY_DIST ?? "dist", "spillway.js");

/** A real control plane with Cluster API, and a way to run the built command on it under its own account. */
export async function aRealCluster(settings: object = {}) {
  const plane = await startControlPlane({ controllers: true });
  let child: ChildProcess | undefined;
  const kill = async () => {
    if (child?.kill("SIGKILL")) await once(child, "close");
    child = undefined;
  };
  onTestFinished(() => plane.stop());
  const clusterApi = await startClusterApi(plane);
  onTestFinished(() => clusterApi.stop());
  onTestFinished(kill);
  const file = join(plane.dir, "spillway.json");
  const cluster = { kubeconfig: (await installAccounts(plane)).run };
  writeFileSync(file, JSON.stringify({ cluster, providers: [clusterApi.providerConfig], ...settings }));
  const start = () => {
    child = spawn(process.execPath, [BIN, "run", "--config", file, "--port", "0"], {
      env: {},
      stdio: ["ignore", "inherit", "inherit"],
    });
  };
  const pods = () => plane.list("/api/v1/namespaces/default/pods");
  const running = async () =>
    (await pods()).filter(({ status, metadata }) => status.phase === "Running" && !metadata.deletionTimestamp);
  return { plane, clusterApi, start, kill, pods, running };
}

export function templateOf(app: string, cpu: string, metadata: object = {}) {
  const containers = [{ name: "main", image: "example.invalid/app", resources: { requests: { cpu } } }];
  return { metadata: { labels: { app }, ...metadata }, spec: { containers } };
}

export function deploymentOf(name: string, replicas: number, cpu: string, metadata?: object) {
  const spec = { replicas, selector: { matchLabels: { app: name } }, template: templateOf(name, cpu, metadata) };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec };
}
