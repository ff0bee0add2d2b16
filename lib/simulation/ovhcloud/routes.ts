import { SECOND_MS } from "../../model/duration.ts";
import type { Behaviour, WireRequest } from "../cloud.ts";
import { CLUSTER_ID, PROJECT_ID } from "./options.ts";
import type { OvhPool } from "./pool.ts";
import type { Project } from "./project.ts";
import { clusterView, computeFlavorViews, kubeFlavorViews, nodeViews, poolView, quotaView } from "./views.ts";
import { notFound } from "./wire.ts";
import { createPool, deleteNode, updatePool } from "./writes.ts";

const STALE_MS = 3 * SECOND_MS;

/** A pool and its nodes as reads show them, which may be as they were before the last write. */
interface Sight {
  uuid: string;
  pool(): object;
  nodes(): { id: string }[];
}

export interface Route {
  method: string;
  path: RegExp;
  action: string;
  /** Undefined is a void reply. */
  answer(id: string, request: WireRequest): unknown;
}

export interface Scenario {
  readonly clusterStatus: string;
  readonly newPoolBehaviour: Partial<Behaviour>;
}

function route(method: string, path: string, action: string, answer: Route["answer"]): Route {
  const pattern = `/cloud/project/${PROJECT_ID}${path}`.replace("{id}", "([^/]+)");
  return { method, path: new RegExp(`^${pattern}$`), action, answer };
}

function found<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw notFound(what);
  return value;
}

/** The authenticated calls, with the IAM action of each. */
export function routesOf(project: Project, scenario: Scenario): Route[] {
  const kube = `/kube/${CLUSTER_ID}`;
  const sights = new Sights(project);
  const poolOf = (id: string): OvhPool =>
    found(
      project.pools.find(({ uuid }) => uuid === id),
      `Node pool ${id}`,
    );
  const inRegion = (region: string | null): boolean => region === null || region === project.settings.region;
  return [
    route("GET", `${kube}/nodepool`, "kube/nodepool/get", () => sights.all().map((sight) => sight.pool())),
    route("GET", `${kube}/node`, "kube/node/get", () => sights.all().flatMap((sight) => sight.nodes())),
    route("GET", `${kube}/nodepool/{id}`, "kube/nodepool/get", (id) => sights.one(id).pool()),
    route("GET", `${kube}/nodepool/{id}/nodes`, "kube/nodepool/nodes/get", (id) => sights.one(id).nodes()),
    route("GET", kube, "kube/get", () => clusterView(project, scenario.clusterStatus)),
    route("GET", `${kube}/flavors`, "kube/flavors/get", () => kubeFlavorViews(project)),
    route("GET", "/flavor", "flavor/get", (_, { url }) =>
      inRegion(url.searchParams.get("region")) ? computeFlavorViews(project) : [],
    ),
    route("GET", "/region/{id}/quota", "region/quota/get", (region) =>
      found(inRegion(region) ? quotaView(project) : undefined, `Region ${region}`),
    ),
    route("PUT", `${kube}/nodepool/{id}`, "kube/nodepool/edit", (id, { body }) =>
      sights.change(poolOf(id), (pool) => updatePool(project, pool, body)),
    ),
    route("DELETE", `${kube}/nodepool/{id}`, "kube/nodepool/delete", (id) =>
      sights.change(poolOf(id), (pool) => pool.delete("api")),
    ),
    route("POST", `${kube}/nodepool`, "kube/nodepool/create", (_, { body }) => {
      const pool = createPool(project, body, scenario.newPoolBehaviour);
      sights.hide(pool);
      return { ...poolView(pool), status: "INSTALLING", projectId: "" };
    }),
    route("DELETE", `${kube}/node/{id}`, "kube/node/delete", (id) => {
      for (const pool of project.pools) {
        const machine = pool.machines.find((candidate) => candidate.id === id);
        if (machine) return sights.change(pool, () => deleteNode(project, pool, machine));
      }
      throw notFound(`Node ${id}`);
    }),
  ];
}

class Sights {
  readonly #project: Project;
  readonly #stale = new WeakMap<OvhPool, { untilMs: number; sight?: Sight }>();

  constructor(project: Project) {
    this.#project = project;
  }

  all(): Sight[] {
    const nowMs = this.#project.site.clock.now();
    return this.#project.pools.flatMap((pool) => {
      const stale = this.#stale.get(pool);
      if (stale && nowMs < stale.untilMs) return stale.sight ?? [];
      return { uuid: pool.uuid, pool: () => poolView(pool), nodes: () => nodeViews(pool) };
    });
  }

  one(id: string): Sight {
    const sight = this.all().find(({ uuid }) => uuid === id);
    return found(sight, `Node pool ${id}`);
  }

  change(pool: OvhPool, write: (pool: OvhPool) => void): void {
    if (this.#project.settings.readAfterWrite === "fresh") return write(pool);
    const before = { pool: poolView(pool), nodes: nodeViews(pool) };
    write(pool);
    this.#show(pool, { uuid: pool.uuid, pool: () => before.pool, nodes: () => before.nodes });
  }

  hide(pool: OvhPool): void {
    if (this.#project.settings.readAfterWrite === "stale") this.#show(pool, undefined);
  }

  #show(pool: OvhPool, sight: Sight | undefined): void {
    this.#stale.set(pool, { sight, untilMs: this.#project.site.clock.now() + STALE_MS });
  }
}
