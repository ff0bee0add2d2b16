import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { hasStatus } from "../../lib/kubernetes/client.ts";
import { watch } from "../../lib/kubernetes/watch.ts";
import type { PoolSpec } from "../../lib/simulation/cloud.ts";
import {
  CLUSTER_NAME,
  type Dialect,
  failedStatus,
  machineManifest,
  machineSetManifest,
  registrationOf,
  scalableManifest,
} from "../../lib/simulation/cluster-api/manifests.ts";
import type { ControlPlane } from "./control-plane.ts";

const GROUP = "cluster.x-k8s.io";

export interface StandInPool {
  /** As the provider reports it. */
  readonly id: string;
  /** The scalable object's path on the API server. */
  readonly path: string;
  readonly spec: PoolSpec;
  /** How many nodes it can have; further Machines fail. */
  stock: number;
  bootMs: number;
  target: number;
  /** Oldest first. A running Machine has a Node of the same name. */
  readonly machines: { name: string; state: "booting" | "running" | "failed"; createdAtMs: number }[];
}

type Pool = StandInPool & { dialect: Dialect; owner: any; serial: number };

/** Installs Cluster API's own CRDs, and turns replicas into Machines and Nodes. Call `stop()` before the plane's. */
export async function startClusterApi(plane: ControlPlane, version: "v1beta1" | "v1beta2" = "v1beta2") {
  for (const plural of ["clusters", "machinedeployments", "machinesets", "machinepools", "machines"]) {
    const crd = parse(readFileSync(new URL(`fixtures/cluster-api/${plural}.yaml`, import.meta.url), "utf8"));
    // With no conversion webhook, only one version can be served truthfully.
    const only = crd.spec.versions.find(({ name }: any) => name === version);
    await plane.create({ ...crd, spec: { ...crd.spec, versions: [{ ...only, served: true, storage: true }] } });
    await plane.until(plural, () => plane.list(`/apis/${GROUP}/${version}/${plural}`).catch(() => false));
  }
  const metadata = { name: CLUSTER_NAME };
  await plane.create({ apiVersion: `${GROUP}/${version}`, kind: "Cluster", metadata, spec: { paused: false } });
  return new ClusterApiStandIn(plane, version);
}

export class ClusterApiStandIn {
  /** Its entry under `providers`. */
  readonly providerConfig = { type: "cluster-api", namespace: "default" };
  /** Every change of a pool's replicas. */
  readonly resizes: { atMs: number; pool: string; from: number; to: number }[] = [];
  /** Every Node that went, with the pods other than DaemonSets' that still ran on it. */
  readonly removals: { node: string; stranded: string[] }[] = [];
  readonly #plane: ControlPlane;
  readonly #version: "v1beta1" | "v1beta2";
  readonly #base: string;
  readonly #stopping = new AbortController();
  readonly #loops: Promise<unknown>[] = [];

  constructor(plane: ControlPlane, version: "v1beta1" | "v1beta2") {
    this.#plane = plane;
    this.#version = version;
    this.#base = `/apis/${GROUP}/${version}/namespaces/default`;
  }

  /** Its first `size` Machines are Nodes when this returns. */
  async addPool(
    spec: PoolSpec,
    options: { stock?: number; bootMs?: number; kind?: Dialect["kind"] } = {},
  ): Promise<StandInPool> {
    const { stock = Infinity, bootMs = 500, kind = "MachineDeployment" } = options;
    const dialect: Dialect = { flavour: this.#version, kind, capacityFrom: "annotations" };
    const object = await this.#plane.create(scalableManifest(dialect, spec));
    const owner = kind === "MachineDeployment" ? await this.#plane.create(machineSetManifest(object)) : object;
    const collection = `${this.#base}/${kind.toLowerCase()}s`;
    const names = { id: `${kind}/default/${spec.name}`, path: `${collection}/${spec.name}` };
    const pool: Pool = {
      ...names,
      spec,
      stock,
      bootMs: 0,
      target: spec.size ?? 0,
      machines: [],
      dialect,
      owner,
      serial: 0,
    };
    await this.#reconcile(pool);
    pool.bootMs = bootMs;
    await new Promise<void>((listed) => this.#loops.push(this.#follow(pool, collection, listed)));
    this.#loops.push(this.#run(pool));
    return pool;
  }

  /** Throws what a controller has run into. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#loops);
  }

  #follow(pool: Pool, resource: string, listed: () => void) {
    const onChange = ({ spec: { replicas } }: any) => {
      if (replicas === pool.target) return;
      this.resizes.push({ atMs: Date.now(), pool: pool.spec.name, from: pool.target, to: replicas });
      pool.target = replicas;
    };
    const onList = (items: any[]) => {
      items.forEach(onChange);
      listed();
    };
    const query = { fieldSelector: `metadata.name=${pool.spec.name}` };
    const watcher = { resource, query, onList, onChange, onGone: () => (pool.target = 0) };
    return watch(this.#plane.kube, watcher, Infinity, this.#stopping.signal);
  }

  async #run(pool: Pool) {
    for (; !this.#stopping.signal.aborted; await sleep(100)) await this.#reconcile(pool);
  }

  async #reconcile(pool: Pool) {
    // Taken before the Machines are read, so that the marks set before a decrement are seen with it.
    const { target, machines } = pool;
    const labelSelector = Object.entries(pool.owner.metadata.labels)
      .map((pair) => pair.join("="))
      .join();
    const objects = await this.#plane.list(`${this.#base}/machines`, { labelSelector });
    const rank = ({ name, state }: Pool["machines"][number]) => {
      const object = objects.find(({ metadata }) => metadata.name === name);
      if (!object) return 0;
      return `${GROUP}/delete-machine` in (object.metadata.annotations ?? {}) ? 1 : state === "running" ? 3 : 2;
    };
    for (const machine of machines.toSorted((a, b) => rank(a) - rank(b))) {
      if (rank(machine) === 0 || machines.length > target) await this.#remove(pool, machine);
    }
    while (machines.length < target) {
      const name = `${pool.spec.name}-${pool.serial++}`;
      await this.#plane.create(machineManifest(pool.owner, name));
      machines.push({ name, state: "booting", createdAtMs: Date.now() });
    }
    for (const machine of machines) {
      if (machine.state !== "booting" || Date.now() < machine.createdAtMs + pool.bootMs) continue;
      await this.#boot(pool, machine).catch(unlessGone);
    }
  }

  async #boot(pool: Pool, machine: Pool["machines"][number]) {
    const path = `${this.#base}/machines/${machine.name}`;
    if (pool.machines.filter(({ state }) => state === "running").length >= pool.stock) {
      await this.#plane.write("PATCH", `${path}/status`, { status: failedStatus(pool.dialect, "capacity", true) });
      machine.state = "failed";
      return;
    }
    const node = registrationOf(pool.dialect, pool.spec, machine.name);
    await this.#plane.write("PATCH", path, { spec: { providerID: node.providerId } });
    await this.#plane.addNode({ ...node, taints: [...node.taints] });
    await this.#plane
      .write("PATCH", `${path}/status`, { status: { phase: "Running", nodeRef: { name: node.name } } })
      .finally(() => (machine.state = "running"));
  }

  async #remove(pool: Pool, machine: Pool["machines"][number]) {
    if (machine.state === "running") {
      const pods = await this.#plane.list("/api/v1/pods", { fieldSelector: `spec.nodeName=${machine.name}` });
      const stranded = pods.filter(
        ({ metadata }) => !metadata.deletionTimestamp && metadata.ownerReferences?.[0]?.kind !== "DaemonSet",
      );
      this.removals.push({ node: machine.name, stranded: stranded.map(({ metadata }) => metadata.name) });
      await this.#plane.removeNode(machine.name);
    }
    await this.#plane.write("DELETE", `${this.#base}/machines/${machine.name}`).catch(unlessGone);
    pool.machines.splice(pool.machines.indexOf(machine), 1);
  }
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}
