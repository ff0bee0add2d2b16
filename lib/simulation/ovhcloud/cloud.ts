import {
  type Behaviour,
  type PoolSpec,
  type Server,
  type SimulatedCloud,
  type Site,
  USUAL_BEHAVIOUR,
  type WireReply,
  type WireRequest,
} from "../cloud.ts";
import { flavorFor } from "./flavors.ts";
import { CREDENTIALS, Identity } from "./identity.ts";
import { CLUSTER_ID, PROJECT_ID, type Settings, settingsOf } from "./options.ts";
import { OvhPool, type PoolOptions } from "./pool.ts";
import { Project } from "./project.ts";
import { type Route, routesOf } from "./routes.ts";
import { catalogView } from "./views.ts";
import { ApiError, badRequest, json, notFound, randomUuid } from "./wire.ts";

export { SWITCHES } from "./options.ts";
export type OvhCloudOptions = Partial<Settings>;

const PAGE_SIZE = 4;
const THROTTLE_EVERY = 11;

const HOSTS = {
  eu: { api: "eu.api.ovh.com", oauth2: "www.ovh.com", keystone: "auth.cloud.ovh.net" },
  ca: { api: "ca.api.ovh.com", oauth2: "ca.ovh.com", keystone: "auth.cloud.ovh.net" },
  us: { api: "api.us.ovhcloud.com", oauth2: "us.ovhcloud.com", keystone: "auth.cloud.ovh.us" },
};
const ALL_HOSTS = new Set(Object.values(HOSTS).flatMap((hosts) => Object.values(hosts)));

/** One Managed Kubernetes cluster, behind OVHcloud's API and token services. */
export class OvhCloud implements SimulatedCloud, Server {
  readonly project: Project;
  /** IAM actions that the credential lacks, without their prefix. */
  readonly denied = new Set<string>();
  clusterStatus = "READY";
  /** How pools created through the API behave. */
  newPoolBehaviour: Partial<Behaviour> = {};
  readonly #identity: Identity;
  readonly #routes: Route[];
  #calls = 0;
  #reads = 0;

  constructor(site: Site, options: OvhCloudOptions = {}) {
    this.project = new Project(site, settingsOf(options));
    this.#identity = new Identity(site, this.project.settings);
    this.#routes = routesOf(this.project, this);
  }

  get pools(): readonly OvhPool[] {
    return this.project.pools;
  }

  addPool(spec: PoolSpec, behaviour: Partial<Behaviour> = {}): OvhPool {
    const { site, flavors, pools } = this.project;
    const uuid = randomUuid(() => site.random());
    const pool = new OvhPool(this.project, {
      id: uuid,
      uuid,
      spec,
      flavor: flavorFor(flavors, spec),
      options: this.#optionsOf(spec),
      behaviour: { ...USUAL_BEHAVIOUR, ...behaviour },
    });
    pools.push(pool);
    pool.startWith(spec.size ?? 0);
    return pool;
  }

  providerConfig(): Record<string, unknown> {
    const { origin, auth } = this.project.settings;
    const ids = { projectId: PROJECT_ID, clusterId: CLUSTER_ID };
    return { type: "ovhcloud", endpoint: origin, ...ids, auth: { method: auth, ...CREDENTIALS[auth] } };
  }

  expireTokens(): void {
    this.#identity.expireTokens();
  }

  serves(url: URL): boolean {
    return url.origin === this.project.settings.origin || ALL_HOSTS.has(url.host);
  }

  handle(request: WireRequest): WireReply {
    const reply = this.#answerOrError(request);
    return { ...reply, headers: { ...reply.headers, "x-ovh-queryid": `SIM.${++this.#calls}` } };
  }

  #answerOrError(request: WireRequest): WireReply {
    try {
      return this.#answer(request);
    } catch (error) {
      if (error instanceof SyntaxError) return badRequest("The body is not JSON").reply;
      if (error instanceof ApiError) return error.reply;
      throw error;
    }
  }

  #answer(request: WireRequest): WireReply {
    const { method, url } = request;
    const { origin, home } = this.project.settings;
    const isAt = (service: keyof typeof HOSTS.eu): boolean =>
      url.origin === origin || url.host === HOSTS[home][service];
    const call = `${method} ${url.pathname}`;
    if (call === "POST /auth/oauth2/token" && isAt("oauth2")) return this.#identity.oauth2(request);
    if (call === "POST /v3/auth/tokens" && isAt("keystone")) return this.#identity.keystone(request);
    if (call === "GET /1.0/auth/time") return json(this.#identity.seconds);
    if (call === "GET /1.0/order/catalog/public/cloud") {
      if (!url.searchParams.has("ovhSubsidiary")) throw badRequest("Missing ovhSubsidiary");
      return json(catalogView(this.project));
    }
    if (home === "ca" && url.host === HOSTS.eu.api) throw new ApiError(500, "Internal Server Error");
    if (!isAt("api") || !url.pathname.startsWith("/1.0/")) throw notFound(url.pathname);
    this.#identity.verify(request);
    return this.#route(request, url.pathname.slice("/1.0".length));
  }

  #route(request: WireRequest, path: string): WireReply {
    const { throttling, voidReply, paging } = this.project.settings;
    const route = this.#routes.find((one) => one.method === request.method && one.path.test(path));
    if (!route) throw notFound(path);
    if (this.denied.has(route.action)) {
      const details = { unauthorizedActionsByIAM: `publicCloudProject:apiovh:${route.action}` };
      throw new ApiError(403, "User not granted for this request", { class: "Client::Forbidden", details });
    }
    if (throttling !== "none" && request.method === "GET" && ++this.#reads % THROTTLE_EVERY === 0) {
      throw new ApiError(429, "Too many requests");
    }
    const value = route.answer(route.path.exec(path)?.[1] ?? "", request);
    if (value === undefined) return voidReply === "null" ? json(null) : { status: 200 };
    return Array.isArray(value) && paging === "cursor" ? pageOf(value, request) : json(value);
  }

  #optionsOf({ min = 0, max, size = 0, zone = 1, labels = {}, taints = [] }: PoolSpec): PoolOptions {
    const { zones } = this.project;
    // Any scenario may name a zone, also in a region that would have only one.
    const zoneName = zones[zone - 1] ?? (zone > 1 ? `zone-${zone}` : undefined);
    return {
      minNodes: min,
      maxNodes: max ?? Math.max(100, size),
      autoscale: false,
      monthlyBilled: false,
      antiAffinity: false,
      availabilityZones: zoneName ? [zoneName] : [],
      attachFloatingIps: null,
      template: {
        metadata: { labels, annotations: {}, finalizers: [] },
        spec: { taints: taints.map(({ key, value = "", effect }) => ({ key, value, effect })), unschedulable: false },
      },
    };
  }
}

function pageOf(items: unknown[], { headers }: WireRequest): WireReply {
  const start = Number(atob(headers["x-pagination-cursor"] ?? ""));
  const end = start + PAGE_SIZE;
  return json(items.slice(start, end), 200, end < items.length ? { "x-pagination-cursor-next": btoa(`${end}`) } : {});
}
