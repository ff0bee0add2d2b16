import * as z from "zod";
import { type Fetch, type Platform, sleep } from "../platform/platform.ts";
import { NetworkError, type Reply, send, TooLargeError } from "../platform/send.ts";

const PAGE_SIZE = 500;
const TRIES = 4;
/** A list from the API server's cache comes in one piece, so it may be no larger than a page of pods. */
const LARGEST_CACHED_LIST = 3 * 2 ** 20;

/** How to reach one API server. */
export interface Connection {
  server: string;
  /** `renew` is set after a 401, when a cached credential must not be used again. */
  authorize(renew: boolean): Promise<{ fetch: Fetch; headers: Record<string, string> }>;
}

export type Query = Record<string, string | undefined>;

/** The API server refused. */
export class KubeError extends Error {
  readonly status: number;
  /** The reasons in `details.causes`, such as `DisruptionBudget`. */
  readonly causes: readonly string[];

  constructor(message: string, status: number, causes: readonly string[] = []) {
    super(message);
    this.status = status;
    this.causes = causes;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** A tag for API paths, so that a name stays one segment whatever it holds. */
export function path(parts: TemplateStringsArray, ...names: string[]): string {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

/** Objects are typed, not validated: the API server has done that. Every call ends by its `deadlineMs`. */
export class KubeClient {
  readonly platform: Platform;
  readonly connection: Connection;
  /** How far the API server's clock is ahead of ours; zero unless that is more than its `Date` header can blur. */
  skewMs = 0;

  constructor(platform: Platform, connection: Connection) {
    this.platform = platform;
    this.connection = connection;
  }

  /** The API server's time, which every function agrees on whatever its own clock says. */
  now(): number {
    return this.platform.clock.now() + this.skewMs;
  }

  url(resource: string, query: Query = {}): string {
    const pairs = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined);
    return `${this.connection.server}${resource}${pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : ""}`;
  }

  get<Body>(resource: string, deadlineMs: number, query?: Query): Promise<Body> {
    return this.#call("GET", resource, query, undefined, deadlineMs);
  }

  /** Undefined when there is no such object. */
  async find<Body>(resource: string, deadlineMs: number): Promise<Body | undefined> {
    try {
      return await this.get<Body>(resource, deadlineMs);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** `PATCH` is a JSON merge patch; put `metadata.resourceVersion` in the body to make a write conditional. */
  write<Body>(
    method: "POST" | "PUT" | "PATCH" | "DELETE",
    resource: string,
    body: unknown,
    deadlineMs: number,
  ): Promise<Body> {
    return this.#call(method, resource, undefined, body, deadlineMs);
  }

  /** Reads a page at a time and keeps only what `compact` makes of each item, leaving out undefined. */
  async list<Item, Kept>(
    resource: string,
    query: Query,
    compact: (item: Item) => Kept | undefined,
    deadlineMs: number,
  ): Promise<Kept[]> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#listOnce(resource, query, compact, deadlineMs);
      } catch (error) {
        // The continue token expired. Pages of two moments could miss or repeat an object, so start over.
        if (!hasStatus(error, 410) || tries === TRIES) throw error;
      }
    }
  }

  /**
   * The same from the API server's cache, which may be a moment behind. Unless its etcd is recent, the API server
   * decodes every object to answer a selector afresh, which takes seconds in a large cluster.
   */
  async listCached<Item, Kept>(
    resource: string,
    query: Query,
    compact: (item: Item) => Kept | undefined,
    deadlineMs: number,
  ): Promise<Kept[]> {
    try {
      return await this.list(resource, { ...query, resourceVersion: "0" }, compact, deadlineMs);
    } catch (error) {
      if (!(error instanceof TooLargeError)) throw error;
      return this.list(resource, query, compact, deadlineMs);
    }
  }

  async #listOnce<Item, Kept>(
    resource: string,
    query: Query,
    compact: (item: Item) => Kept | undefined,
    deadlineMs: number,
  ): Promise<Kept[]> {
    const kept: Kept[] = [];
    let next: string | undefined;
    do {
      const page = await this.get<{ items?: Item[] | null; metadata?: { continue?: string } }>(resource, deadlineMs, {
        limit: `${PAGE_SIZE}`,
        ...query,
        ...(next && { continue: next, resourceVersion: undefined }),
      });
      if (page.items === undefined) throw new NetworkError(`The answer to GET ${resource} is not a list`, true);
      for (const item of page.items ?? []) {
        const value = compact(item);
        if (value !== undefined) kept.push(value);
      }
      next = page.metadata?.continue || undefined;
    } while (next);
    return kept;
  }

  async #call<Body>(
    method: string,
    resource: string,
    query: Query | undefined,
    body: unknown,
    deadlineMs: number,
  ): Promise<Body> {
    const { clock } = this.platform;
    let renew = false;
    for (let tries = 1; ; tries++) {
      let waitMs = 100 * 2 ** tries;
      try {
        const reply = await this.#send(method, resource, query, body, renew, deadlineMs);
        if (reply.status < 300) return parseBody(reply, resource);
        waitMs = Number(reply.headers.get("retry-after")) * 1000 || waitMs;
        throw refusal(method, resource, reply);
      } catch (error) {
        const mayRetry = hasStatus(error, 401) ? !renew : isPassing(error, method);
        if (!mayRetry || tries === TRIES || clock.now() + waitMs >= deadlineMs) throw error;
        renew = hasStatus(error, 401);
        if (!renew) await sleep(clock, waitMs);
      }
    }
  }

  async #send(
    method: string,
    resource: string,
    query: Query | undefined,
    body: unknown,
    renew: boolean,
    deadlineMs: number,
  ): Promise<Reply> {
    const { clock } = this.platform;
    const { fetch, headers: credentials } = await this.connection.authorize(renew);
    const headers: Record<string, string> = { ...credentials, accept: "application/json", "user-agent": "spillway" };
    if (body !== undefined) headers["content-type"] = `application/${method === "PATCH" ? "merge-patch+json" : "json"}`;
    const sentAtMs = clock.now();
    const mostBytes = query?.resourceVersion === "0" ? LARGEST_CACHED_LIST : undefined;
    const init = { method, headers, body: JSON.stringify(body) };
    const reply = await send({ fetch, clock }, this.url(resource, query), init, deadlineMs, mostBytes);
    const skewMs = Date.parse(reply.headers.get("date") ?? "") + 500 - sentAtMs;
    // A slow answer says little about when it was dated.
    if (clock.now() - sentAtMs < 500 && Math.abs(skewMs - this.skewMs) > 1500) this.skewMs = skewMs;
    return reply;
  }
}

/** A throttled call did nothing, so any may be repeated. After other faults only a read may. */
function isPassing(error: unknown, method: string): boolean {
  if (hasStatus(error, 429)) return !error.causes.includes("DisruptionBudget");
  return method === "GET" && (error instanceof NetworkError || hasStatus(error, 500, 502, 503, 504));
}

function parseBody<Body>(reply: Reply, resource: string): Body {
  try {
    return JSON.parse(reply.text);
  } catch {
    throw new NetworkError(`The answer for ${resource} is not whole JSON`, true);
  }
}

const statusBody = z.object({
  message: z.string(),
  details: z.object({ causes: z.array(z.object({ reason: z.string().default("") })).optional() }).optional(),
});

function refusal(method: string, resource: string, reply: Reply): KubeError {
  const heading = `${method} ${resource} answered ${reply.status}`;
  try {
    const { message, details } = statusBody.parse(JSON.parse(reply.text));
    return new KubeError(
      `${heading}: ${message}`,
      reply.status,
      details?.causes?.map((cause) => cause.reason),
    );
  } catch {
    // A proxy in front of the API server answers in its own way.
    return new KubeError(heading, reply.status);
  }
}
