import type { PoolKind } from "../model/pool.ts";
import type { Behaviour, PoolSpec, Server, SimulatedCloud, SimulatedPool, Site } from "./cloud.ts";
import { ClusterApiCloud } from "./cluster-api/cloud.ts";
import type { KubernetesApi } from "./kubernetes/api.ts";
import { OciCloud } from "./oci/cloud.ts";
import { OvhCloud } from "./ovhcloud/cloud.ts";

const OCI_ORIGIN = "http://127.0.0.1:9000";

/** Each simulator's options, among them its `SWITCHES`. */
export interface Switches {
  clusterApi?: ConstructorParameters<typeof ClusterApiCloud>[2];
  oci?: ConstructorParameters<typeof OciCloud>[1];
  ovhcloud?: ConstructorParameters<typeof OvhCloud>[1];
}

/** The simulated clouds. Each comes into being when it is first used. */
export class Clouds {
  readonly inUse: SimulatedCloud[] = [];
  readonly #site: Site;
  readonly #api: KubernetesApi;
  readonly #servers: Server[];
  readonly #switches: Switches;
  #clusterApi?: ClusterApiCloud;
  #oci?: OciCloud;
  #ovhcloud?: OvhCloud;

  /** Those that have an API of their own are added to `servers`. */
  constructor(site: Site, api: KubernetesApi, servers: Server[], switches: Switches = {}) {
    this.#site = site;
    this.#api = api;
    this.#servers = servers;
    this.#switches = switches;
  }

  get clusterApi(): ClusterApiCloud {
    return (this.#clusterApi ??= this.#use(new ClusterApiCloud(this.#site, this.#api, this.#switches.clusterApi)));
  }

  get oci(): OciCloud {
    return (this.#oci ??= this.#serve(new OciCloud(this.#site, { origin: OCI_ORIGIN, ...this.#switches.oci })));
  }

  get ovhcloud(): OvhCloud {
    return (this.#ovhcloud ??= this.#serve(new OvhCloud(this.#site, this.#switches.ovhcloud)));
  }

  addPool(kind: PoolKind, spec: PoolSpec, behaviour: Partial<Behaviour>): SimulatedPool {
    if (kind === "cluster-api") return this.clusterApi.addPool(spec, behaviour);
    if (kind === "ovhcloud") return this.ovhcloud.addPool(spec, behaviour);
    return this.oci.addPool({ ...spec, kind }, behaviour);
  }

  /** Takes off the annotations by which a Cluster API pool opts in. */
  optOut(pool: SimulatedPool): void {
    const [kind = "", ...key] = pool.id.split("/");
    const bounds = Object.keys(this.#api.require(kind, key.join("/")).metadata.annotations ?? {}).filter((name) =>
      name.includes("autoscaler-node-group"),
    );
    const annotations = Object.fromEntries(bounds.map((name) => [name, null]));
    this.#api.patch(kind, key.join("/"), { metadata: { annotations } });
  }

  #use<Cloud extends SimulatedCloud>(cloud: Cloud): Cloud {
    this.inUse.push(cloud);
    return cloud;
  }

  #serve<Cloud extends SimulatedCloud & Server>(cloud: Cloud): Cloud {
    this.#servers.push(cloud);
    return this.#use(cloud);
  }
}
