import { type Behaviour, type PoolSpec, type SimulatedCloud, type Site, USUAL_BEHAVIOUR } from "../cloud.ts";
import type { KubernetesApi } from "../kubernetes/api.ts";
import { apiOf, capacityOf, CLUSTER_NAME, INFRASTRUCTURE } from "./manifests.ts";
import { ClusterApiPool, type Settings } from "./pool.ts";

/** OpenShift has only MachineSets, and its capacity always comes from annotations. */
export const SWITCHES = {
  flavour: ["v1beta1", "v1beta2", "openshift"],
  kind: ["MachineDeployment", "MachineSet", "MachinePool"],
  lagMs: [0, 3000],
  failuresShowAs: ["phase", "condition"],
  capacityFrom: ["annotations", "template"],
} as const;

export type ClusterApiOptions = Partial<Settings>;

/** Cluster API's controllers and an infrastructure provider, working on a simulated API server. */
export class ClusterApiCloud implements SimulatedCloud {
  readonly #site: Site;
  readonly #api: KubernetesApi;
  readonly #settings: Settings;
  readonly #pools: ClusterApiPool[] = [];

  constructor(site: Site, api: KubernetesApi, options: ClusterApiOptions = {}) {
    this.#site = site;
    this.#api = api;
    this.#settings = {
      flavour: SWITCHES.flavour[0],
      kind: SWITCHES.kind[0],
      lagMs: SWITCHES.lagMs[0],
      failuresShowAs: SWITCHES.failuresShowAs[0],
      capacityFrom: SWITCHES.capacityFrom[0],
      poolMachines: true,
      marksTie: false,
      ...options,
      ...(options.flavour === "openshift" && { kind: "MachineSet" }),
    };
    this.#install();
  }

  get pools(): readonly ClusterApiPool[] {
    return this.#pools.filter(({ key }) => this.#api.get(this.#settings.kind, key));
  }

  addPool(spec: PoolSpec, behaviour: Partial<Behaviour> = {}): ClusterApiPool {
    const { namespace } = apiOf(this.#settings);
    if (!this.#api.get(INFRASTRUCTURE.kind, `${namespace}/${spec.name}`)) {
      const status = { capacity: capacityOf(spec), nodeInfo: { architecture: "amd64", operatingSystem: "linux" } };
      this.#api.create({ kind: INFRASTRUCTURE.kind, metadata: { name: spec.name, namespace }, status });
    }
    const pool = new ClusterApiPool(this.#site, this.#api, this.#settings, spec, { ...USUAL_BEHAVIOUR, ...behaviour });
    this.#pools.push(pool);
    return pool;
  }

  providerConfig(): Record<string, unknown> {
    return { type: "cluster-api", namespace: apiOf(this.#settings).namespace };
  }

  /** It issues none: the provider uses the cluster's own credentials. */
  expireTokens(): void {}

  #install(): void {
    const { group, version, namespace } = apiOf(this.#settings);
    const define = (kind: string, where: { group: string; version: string }): void => {
      const scale = SWITCHES.kind.some((scalable) => scalable === kind);
      this.#api.defineKind({ ...where, kind, plural: `${kind.toLowerCase()}s`, namespaced: true, scale });
    };
    for (const kind of ["Machine", "MachineSet"]) define(kind, { group, version });
    // These are in Cluster API's group even on OpenShift, which serves both while it migrates.
    const core = { group: "cluster.x-k8s.io", version };
    for (const kind of ["Cluster", "MachineDeployment", "MachinePool"]) define(kind, core);
    define(INFRASTRUCTURE.kind, { group: INFRASTRUCTURE.group, version: "v1beta1" });
    if (this.#settings.flavour === "openshift") this.#api.create({ kind: "Namespace", metadata: { name: namespace } });
    else this.#api.create({ kind: "Cluster", metadata: { name: CLUSTER_NAME, namespace }, spec: {} });
  }
}
