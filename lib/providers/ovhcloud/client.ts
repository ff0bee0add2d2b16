import * as z from "zod";
import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";
import { type Platform, sleep } from "../../platform/platform.ts";
import { type Reply, send } from "../../platform/send.ts";
import { failureOf, ProviderError } from "../failure.ts";
import { type Authenticate, authenticator } from "./auth.ts";
import { type Endpoints, endpointsOf } from "./endpoints.ts";
import { ask, type Call, errorOf, jsonOf, parse, refusalOf } from "./replies.ts";

const READ_TRIES = 3;
const RETRY_PAUSE_MS = 100;
/** Leaves time for another try when a read hangs. The last try has whatever time is left. */
const EARLY_TRY_MS = 4000;
const MOST_PAGES = 500;

/** Authenticated calls to the OVHcloud API. Reads are tried a few times; writes are sent once. */
export class Client {
  readonly endpoints: Endpoints;
  readonly #platform: Platform;
  readonly #authenticate: Authenticate;
  /** The API that last answered a read. A write follows a read, so it never has to be repeated on the other. */
  #answering: string;

  constructor(config: OvhcloudConfig, platform: Platform) {
    this.endpoints = endpointsOf(config);
    this.#platform = platform;
    this.#authenticate = authenticator(config, this.endpoints, platform);
    this.#answering = this.endpoints.api;
  }

  async get<Value>(path: string, action: string, schema: z.ZodType<Value>, deadlineMs: number): Promise<Value> {
    return parse(schema, jsonOf(await this.#read({ method: "GET", path, action }, {}, deadlineMs)), action);
  }

  async list<Item>(path: string, action: string, schema: z.ZodType<Item>, deadlineMs: number): Promise<Item[]> {
    const items: Item[] = [];
    let headers = {};
    for (let page = 0; page < MOST_PAGES; page++) {
      const reply = await this.#read({ method: "GET", path, action }, headers, deadlineMs);
      items.push(...parse(z.array(schema), jsonOf(reply), action));
      const cursor = reply.headers.get("x-pagination-cursor-next");
      if (!cursor) return items;
      headers = { "X-Pagination-Cursor": cursor };
    }
    throw new ProviderError("rejected", `OVHcloud's list at ${path} had not ended after ${MOST_PAGES} pages`);
  }

  async write(call: Call, deadlineMs: number): Promise<void> {
    const { reply, expired } = await this.#exchange(send, this.#answering, call, {}, deadlineMs);
    // Renewing and sending again would rest on an older read than starting over does.
    if (expired) throw new ProviderError("throttled", "The OVHcloud token or timestamp expired just before a write");
    if (reply.status >= 300) throw refusalOf(call, reply);
  }

  async #read(call: Call, headers: Record<string, string>, deadlineMs: number): Promise<Reply> {
    const { clock } = this.#platform;
    for (let tries = 1; tries < READ_TRIES; tries++) {
      try {
        return await this.#readRenewing(call, headers, Math.min(deadlineMs, clock.now() + EARLY_TRY_MS));
      } catch (error) {
        const pauseMs = RETRY_PAUSE_MS * (tries + this.#platform.random());
        if (failureOf(error).kind !== "throttled" || clock.now() + pauseMs >= deadlineMs) throw error;
        await sleep(clock, pauseMs);
      }
    }
    return this.#readRenewing(call, headers, deadlineMs);
  }

  async #readRenewing(call: Call, headers: Record<string, string>, deadlineMs: number): Promise<Reply> {
    const { api, fallbackApi } = this.endpoints;
    const first = await this.#exchange(ask, api, call, headers, deadlineMs);
    const { reply } = first.expired ? await this.#exchange(ask, api, call, headers, deadlineMs) : first;
    if (reply.status < 300) {
      this.#answering = api;
      return reply;
    }
    // This is how the European API answers for a Canadian project that it has not heard of yet.
    if (fallbackApi && reply.status === 500 && errorOf(reply).message === "Internal Server Error") {
      const other = await this.#exchange(ask, fallbackApi, call, headers, deadlineMs).catch(() => undefined);
      if (other && other.reply.status < 300) {
        this.#answering = fallbackApi;
        return other.reply;
      }
    }
    throw refusalOf(call, reply);
  }

  async #exchange(
    transmit: typeof ask,
    api: string,
    { method, path, body: data }: Call,
    extraHeaders: Record<string, string>,
    deadlineMs: number,
  ): Promise<{ reply: Reply; expired: boolean }> {
    const url = api + path;
    const body = data === undefined ? undefined : asciiJson(data);
    const proof = await this.#authenticate({ method, url, body }, deadlineMs);
    const headers: Record<string, string> = { Accept: "application/json", ...extraHeaders, ...proof.headers };
    if (body) headers["Content-Type"] = "application/json;charset=utf-8";
    const reply = await transmit(this.#platform, url, { method, headers, body }, deadlineMs);
    return { reply, expired: proof.expired(reply) };
  }
}

/** OVHcloud's own Node client signs ASCII only, so that is the form known to verify. */
function asciiJson(data: unknown): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(data).replace(/[\u0080-\uffff]/g, escape);
}
