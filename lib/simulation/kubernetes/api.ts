import type { SelfSubjectAccessReview } from "kubernetes-types/authorization/v1.d.ts";
import type { DeleteOptions } from "kubernetes-types/meta/v1.d.ts";
import type { Eviction } from "kubernetes-types/policy/v1.d.ts";
import { MINUTE_MS } from "../../model/duration.ts";
import type { Clock } from "../../platform/platform.ts";
import type { Server, WireReply, WireRequest } from "../cloud.ts";
import { evict } from "./eviction.ts";
import { apiVersionOf, discover, type Kind } from "./kinds.ts";
import { ApiError, keyOf, type KubeObject, mergePatch, type Stored, textOf } from "./object.ts";
import { filterOf } from "./selectors.ts";
import { checkPreconditions, ObjectStore } from "./store.ts";
import { Watches } from "./watch.ts";

const PATH = /^\/(?:api|apis\/([^/]+))\/([^/]+)\/(?:namespaces\/([^/]+)\/)?([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const VERBS: Record<string, string> = { GET: "get", POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };
const CONTINUE_LIFE_MS = 5 * MINUTE_MS;

/** What a call needs the right to do. `resource` includes the subresource, as in `pods/eviction`. */
export interface Access {
  verb: string;
  group: string;
  resource: string;
  namespace?: string;
}

interface Target {
  kind: Kind;
  namespace?: string;
  key: string;
  subresource?: string;
}

type Scalable = { spec?: { replicas?: number }; status?: { replicas?: number } };

/** A Kubernetes API server at the wire. Controllers and tests use what it inherits. */
export class KubernetesApi extends ObjectStore implements Server {
  readonly origin: string;
  /** The bearer token that it always accepts. */
  readonly token = "simulated-cluster-token";
  /** Replace it to take rights away. */
  allows: (access: Access) => boolean = () => true;
  /** Lower it to make short lists take several pages. */
  largestPage = Infinity;
  readonly #watches = new Watches(this);
  readonly #continued = new Map<string, { rest: Stored[]; revision: number; untilMs: number }>();
  #pagesServed = 0;

  constructor(clock: Clock, origin = "http://127.0.0.1:6443") {
    super(clock);
    this.origin = origin;
    for (const name of ["default", "kube-system"]) this.create({ kind: "Namespace", metadata: { name } });
  }

  /** Ends every watch, and expires every continue token and past resourceVersion. */
  restart(): void {
    this.#continued.clear();
    this.#watches.reset();
  }

  serves(url: URL): boolean {
    return url.origin === this.origin;
  }

  handle(request: WireRequest): WireReply {
    try {
      if (request.headers.authorization !== `Bearer ${this.token}`) {
        throw new ApiError(401, "Unauthorized", "Unauthorized");
      }
      return this.#route(request);
    } catch (error) {
      if (error instanceof ApiError) return json(error.code, JSON.stringify(error));
      throw error;
    } finally {
      this.call = undefined;
    }
  }

  #route({ method, url, headers, body }: WireRequest): WireReply {
    const [, group = "", version, namespace, plural, name, subresource] = PATH.exec(url.pathname) ?? [];
    if (plural === "selfsubjectaccessreviews") return this.#review(JSON.parse(body));
    const kind = this.kinds.find((one) => one.plural === plural && one.group === group && one.version === version);
    if (!kind || (subresource === "scale" && !kind.scale)) {
      const document = discover(this.kinds, url.pathname);
      if (!document) throw new ApiError(404, "NotFound", "the server could not find the requested resource");
      return json(200, JSON.stringify(document));
    }
    const watches = ["true", "1"].includes(url.searchParams.get("watch") ?? "");
    const verb = method === "GET" && !name ? (watches ? "watch" : "list") : (VERBS[method] ?? method);
    const resource = subresource ? `${plural}/${subresource}` : kind.plural;
    if (!this.allows({ verb, group, resource, namespace })) {
      const message = `${plural} is forbidden: User "spillway" cannot ${verb} resource "${resource}" in API group "${group}"`;
      throw new ApiError(403, "Forbidden", message);
    }
    if (verb === "patch" && headers["content-type"] !== "application/merge-patch+json") {
      throw new ApiError(415, "UnsupportedMediaType", "only application/merge-patch+json is simulated");
    }
    const query = url.searchParams;
    if (verb === "list") return this.#page(kind, query, namespace);
    if (verb === "watch") {
      const watched = { kind, query, filter: filterOf(query, namespace) };
      return { status: 200, stream: (signal) => this.#watches.stream(watched, signal) };
    }
    this.call = `${verb} ${resource}`;
    const key = keyOf({ metadata: { namespace, name: decodeURIComponent(name ?? "") } });
    return this.#perform(verb, { kind, namespace, key, subresource }, JSON.parse(body || "{}"));
  }

  #perform(verb: string, { kind, namespace, key, subresource }: Target, body: KubeObject): WireReply {
    const show = (object: Stored): string =>
      subresource === "scale" ? JSON.stringify(scaleOf(object)) : textOf(object, apiVersionOf(kind));
    if (verb === "create" && !subresource) {
      const metadata = { ...body.metadata, namespace };
      return json(201, show(this.create({ ...body, kind: kind.kind, metadata, status: undefined })));
    }
    const object = this.require(kind.kind, key);
    if (verb === "get") return json(200, show(object));
    if (verb === "create" && subresource === "eviction") {
      evict(this, this.require("Pod", key), body as Eviction);
      return json(201, JSON.stringify({ kind: "Status", apiVersion: "v1", status: "Success", code: 201 }));
    }
    if (verb === "delete") {
      const { preconditions, gracePeriodSeconds } = body as DeleteOptions;
      checkPreconditions(object, preconditions);
      this.terminate(kind.kind, key, gracePeriodSeconds);
      return json(200, show(this.get(kind.kind, key) ?? object));
    }
    if (verb !== "patch" && verb !== "update") throw new ApiError(405, "MethodNotAllowed", "method not allowed");
    const current = subresource === "scale" ? scaleOf(object) : object;
    const wanted = verb === "patch" ? (mergePatch(current, body) as KubeObject) : body;
    checkPreconditions(object, wanted.metadata);
    if (subresource === "scale") {
      const replicas = (wanted as Scalable).spec?.replicas ?? 0;
      if (replicas < 0) throw new ApiError(422, "Invalid", "spec.replicas: must be greater than or equal to 0");
      return json(200, show(this.patch(kind.kind, key, { spec: { replicas } })));
    }
    if (wanted === object) return json(200, show(object));
    const next = subresource === "status" ? { ...object, status: wanted.status } : { ...wanted, status: object.status };
    return json(200, show(this.replace(object, next)));
  }

  /** Later pages come from the moment of the first. */
  #page(kind: Kind, query: URLSearchParams, namespace?: string): WireReply {
    const nowMs = this.clock.now();
    for (const [token, { untilMs }] of this.#continued) if (untilMs < nowMs) this.#continued.delete(token);
    const token = query.get("continue");
    const listing = token
      ? this.#continued.get(token)
      : { rest: this.#select(kind, query, namespace), revision: this.revision, untilMs: nowMs + CONTINUE_LIFE_MS };
    if (!listing) throw new ApiError(410, "Expired", "The provided continue parameter is too old");
    const limit = query.has("limit") ? Math.min(Number(query.get("limit")), this.largestPage) : Infinity;
    const next = listing.rest.length > limit ? `page-${++this.#pagesServed}` : undefined;
    if (next) this.#continued.set(next, { ...listing, rest: listing.rest.slice(limit) });
    const apiVersion = apiVersionOf(kind);
    const metadata = JSON.stringify({ resourceVersion: `${listing.revision}`, continue: next });
    const items = listing.rest.slice(0, limit).map((object) => textOf(object, apiVersion));
    return json(
      200,
      `{"kind":"${kind.kind}List","apiVersion":"${apiVersion}","metadata":${metadata},"items":[${items.join()}]}`,
    );
  }

  #select({ kind }: Kind, query: URLSearchParams, namespace?: string): Stored[] {
    const nodeName = /(?:^|,)spec\.nodeName==?([^,]*)/.exec(query.get("fieldSelector") ?? "")?.[1];
    const candidates = kind === "Pod" && nodeName !== undefined ? this.podsOn(nodeName) : this.list(kind);
    return candidates.filter(filterOf(query, namespace));
  }

  #review(review: SelfSubjectAccessReview): WireReply {
    const { verb = "", group = "", resource = "", subresource, namespace } = review.spec.resourceAttributes ?? {};
    const allowed = this.allows({
      verb,
      group,
      namespace,
      resource: subresource ? `${resource}/${subresource}` : resource,
    });
    return json(201, JSON.stringify({ ...review, status: { allowed } }));
  }
}

function json(status: number, body: string): WireReply {
  return { status, headers: { "content-type": "application/json" }, body };
}

/** Like the real one, it leaves out a `spec.replicas` of 0. */
function scaleOf(object: Stored): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  const { spec, status } = object as Scalable;
  return {
    kind: "Scale",
    apiVersion: "autoscaling/v1",
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: spec?.replicas ? { replicas: spec.replicas } : {},
    status: { replicas: status?.replicas ?? 0 },
  };
}
