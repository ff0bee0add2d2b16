import type * as z from "zod";
import type { poolSchema } from "../config/scaling.ts";
import { type Config, configSchema } from "../config/schema.ts";
import { HOUR_MS } from "../model/duration.ts";
import type { PoolKind } from "../model/pool.ts";
import { VirtualClock } from "./clock.ts";
import {
  type Behaviour,
  type CloudEvent,
  type PoolSpec,
  type Registration,
  type SimulatedPool,
  type Site,
  USUAL_BEHAVIOUR,
} from "./cloud.ts";
import { Clouds, type Switches } from "./clouds.ts";
import { Functions } from "./functions.ts";
import { Checker } from "./invariants/checker.ts";
import { SimulatedCluster } from "./kubernetes/cluster.ts";
import type { Startup } from "./kubernetes/kubelets.ts";
import {
  budgetManifest,
  type BudgetOptions,
  daemonSetManifest,
  podManifest,
  type PodOptions,
  replicaSetManifest,
} from "./kubernetes/manifests.ts";
import { keyOf, type KubeObject, mergePatch, type Stored } from "./kubernetes/object.ts";
import { seededRandom } from "./network.ts";
import { Wire } from "./wire.ts";

export const HTTP_TOKEN = "simulated-http-token";

const USUAL_STARTUP: Startup = { readyAfterMs: 2000 };

/** A config as a user writes it. Its `pools` come before those of the scenario's pools, and so win. */
export type Settings = Omit<z.input<typeof configSchema>, "providers"> & {
  /** By provider type: what to merge into that simulator's own entry. */
  providers?: Record<string, object>;
};

export interface StageOptions {
  seed?: number;
  startMs?: number;
  config?: Settings;
  switches?: Switches;
}

/** Unless told otherwise: Cluster API, 4 CPUs, 4 GiB for each CPU, and from 0 to 100 nodes. */
export interface PoolOptions extends Partial<Omit<PoolSpec, "name">>, Partial<Behaviour> {
  kind?: PoolKind;
  /** False leaves it out of the config, and without Cluster API's annotations. */
  ours?: boolean;
  /** More for its entry under `pools`, such as `priority` or `price`. */
  config?: Omit<z.input<typeof poolSchema>, "match">;
  startup?: Startup;
}

/** A cluster, its clouds and Spillway's functions, wired together, and the ways to put things in them. */
export class Stage implements Site {
  readonly clock: VirtualClock;
  readonly random: () => number;
  readonly cluster: SimulatedCluster;
  readonly wire: Wire;
  readonly clouds: Clouds;
  readonly functions: Functions;
  readonly checker: Checker;
  readonly foreign = new Set<SimulatedPool>();
  /** Every node that ever registered. */
  protected readonly joined: { name: string; pool?: SimulatedPool }[] = [];
  readonly #startups = new Map<SimulatedPool | undefined, Startup | undefined>();
  readonly #entries: object[] = [];
  #settings: Settings;
  #config: Config | undefined;
  #isSeeding = false;

  constructor({ seed = 1, startMs, config = {}, switches }: StageOptions = {}) {
    this.#settings = config;
    this.clock = new VirtualClock(startMs);
    this.random = seededRandom(seed);
    this.cluster = new SimulatedCluster(this.clock);
    this.wire = new Wire(this.clock);
    this.wire.servers.push(this.cluster);
    this.clouds = new Clouds(this, this.cluster, this.wire.servers, switches);
    this.functions = new Functions(this);
    this.checker = new Checker(this, this.wire);
    const namespace = config.cluster?.stateNamespace ?? "spillway";
    for (const name of [namespace, `${namespace}-holds`]) this.apply({ kind: "Namespace", metadata: { name } });
  }

  get pools(): SimulatedPool[] {
    return this.clouds.inUse.flatMap(({ pools }) => pools);
  }

  get config(): Config {
    const { cluster, http, providers, pools = [] } = this.#settings;
    return (this.#config ??= {
      file: "simulation.yaml",
      ...configSchema.parse({
        ...this.#settings,
        cluster: { server: this.cluster.origin, token: this.cluster.token, ...cluster },
        http: { token: HTTP_TOKEN, ...http },
        providers: this.clouds.inUse
          .map((cloud) => cloud.providerConfig())
          .map((entry) => mergePatch(entry, providers?.[String(entry.type)] ?? {})),
        pools: [...pools, ...this.#entries],
      }),
    });
  }

  /** Merges `changes` into the config and deploys it. */
  configure(changes: Settings = {}): void {
    this.#settings = mergePatch(this.#settings, changes) as Settings;
    this.#config = undefined;
    this.functions.coldStart();
  }

  /** Its first `size` nodes have been Ready for an hour. */
  addPool(name: string, options: PoolOptions = {}): SimulatedPool {
    const { kind = "cluster-api", ours = true, config, startup, cpu = 4, min = 0, max = 100, ...rest } = options;
    const { stock, quota, bootMs, failAfterMs, registers, ...more } = { ...USUAL_BEHAVIOUR, ...rest };
    const spec = { name, cpu, memoryGi: 4 * cpu, min, max, ...more };
    const known = this.joined.length;
    this.#isSeeding = true;
    const pool = this.clouds.addPool(kind, spec, { stock, quota, bootMs, failAfterMs, registers });
    this.#isSeeding = false;
    for (const node of this.joined.slice(known)) node.pool = pool;
    this.#startups.set(pool, startup);
    if (!ours) this.foreign.add(pool);
    // An instance pool's labels and taints are hidden in its start-up script, so a user gives them in the config.
    const untold = kind === "oci-instance-pool" && { labels: spec.labels, taints: spec.taints };
    if (kind !== "cluster-api" && ours) this.#entries.push({ match: name, min, max, ...untold, ...config });
    if (kind === "cluster-api" && config) this.#entries.push({ match: name, ...config });
    if (kind === "cluster-api" && !ours) this.clouds.optOut(pool);
    this.configure();
    return pool;
  }

  /** A node that belongs to no pool. */
  addNode(name: string, { cpu = 4, memoryGi = 4 * cpu, labels = {}, taints = [] }: Partial<PoolSpec> = {}): void {
    const capacity = { cpu: `${cpu}`, memory: `${memoryGi}Gi`, pods: "110" };
    this.cluster.kubelets.register({ name, labels, taints, capacity, allocatable: capacity }, {}, HOUR_MS);
  }

  /** A pod with no controller. */
  addPod(name: string, options: PodOptions = {}): void {
    this.apply(podManifest(name, options));
  }

  /** A ReplicaSet, whose pods carry the label `app: name`. */
  addWorkload(name: string, { replicas = 1, ...options }: PodOptions & { replicas?: number } = {}): void {
    this.apply(replicaSetManifest(name, replicas, options));
  }

  scale(workload: string, replicas: number): void {
    this.cluster.patch("ReplicaSet", qualified(workload), { spec: { replicas } });
  }

  addDaemonSet(name: string, options: PodOptions = {}): void {
    this.apply(daemonSetManifest(name, options));
  }

  /** A disruption budget over a workload's pods. */
  addBudget(workload: string, options: BudgetOptions): void {
    this.apply(budgetManifest(workload, options));
  }

  /** Creates the object and its namespace, or merges it into the one that exists. */
  apply<Type extends KubeObject>(object: Type): Stored<Type> {
    const { kind = "", metadata } = object;
    if (metadata?.namespace) this.apply({ kind: "Namespace", metadata: { name: metadata.namespace } });
    const key = [keyOf(object), qualified(keyOf(object))].find((one) => this.cluster.get(kind, one));
    return key ? this.cluster.patch<Type>(kind, key, object) : this.cluster.create(object);
  }

  registerNode(node: Registration): void {
    const pool = this.#isSeeding ? undefined : this.checker.ledger.poolOf(node.name);
    this.joined.push({ name: node.name, pool });
    if (this.#isSeeding) this.cluster.kubelets.register(node, {}, HOUR_MS);
    else this.cluster.kubelets.register(node, { ...USUAL_STARTUP, ...this.#startups.get(pool) });
  }

  unregisterNode(name: string): void {
    this.cluster.remove("Node", name);
  }

  record(event: CloudEvent): void {
    this.checker.record(event);
  }
}

/** Adds the default namespace to a name that has none. */
export function qualified(name: string): string {
  return name.includes("/") ? name : `default/${name}`;
}
