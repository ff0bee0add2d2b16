import { sha1 } from "@noble/hashes/legacy";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils";
import * as z from "zod";
import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import type { Platform } from "../../platform/platform.ts";
import type { Reply } from "../../platform/send.ts";
import { ProviderError } from "../failure.ts";
import { Cached, type Expiring } from "./cached.ts";
import type { Endpoints } from "./endpoints.ts";
import { ask, errorOf, isBusy, jsonOf, parse, refusalOf } from "./replies.ts";

type Auth<Method> = Extract<OvhcloudConfig["auth"], { method: Method }>;

export interface Proof {
  headers: Record<string, string>;
  /** If the reply says that this proof is out of date, forgets what it was made from and answers true. */
  expired(reply: Reply): boolean;
}

export type Authenticate = (
  request: { method: string; url: string; body?: string },
  deadlineMs: number,
) => Promise<Proof>;

const RENEW_EARLY_MS = 2 * MINUTE_MS;

export function authenticator(config: OvhcloudConfig, endpoints: Endpoints, platform: Platform): Authenticate {
  const { auth } = config;
  if (auth.method === "application-key") return signing(auth, endpoints, platform);
  if (auth.method === "oauth2") {
    return bearing(platform, {}, (deadlineMs) => oauth2Token(auth, endpoints, platform, deadlineMs));
  }
  const request = keystoneRequest(auth, config.projectId);
  // The filler is what OVHcloud's own autoscaler sends with an OpenStack token.
  return bearing(platform, { "X-Ovh-Application": "none" }, (deadlineMs) =>
    keystoneToken(request, endpoints, platform, deadlineMs),
  );
}

/** How far OVHcloud's clock is ahead of ours, to within a second and the call's own delay. */
export async function clockOffsetMs({ api }: Endpoints, platform: Platform, deadlineMs: number): Promise<number> {
  const call = { method: "GET", path: "/auth/time" } as const;
  const reply = await ask(platform, api + call.path, { method: "GET", headers: {} }, deadlineMs);
  if (reply.status !== 200) throw refusalOf(call, reply);
  return parse(z.number(), jsonOf(reply), "the time") * SECOND_MS - platform.clock.now();
}

function signing(auth: Auth<"application-key">, endpoints: Endpoints, platform: Platform): Authenticate {
  const { clock } = platform;
  const offset = new Cached(clock, async (deadlineMs) => ({
    value: await clockOffsetMs(endpoints, platform, deadlineMs),
    untilMs: clock.now() + HOUR_MS,
  }));
  return async ({ method, url, body = "" }, deadlineMs) => {
    const offsetMs = await offset.get(deadlineMs);
    const timestamp = Math.round((clock.now() + offsetMs) / SECOND_MS);
    const signed = [auth.applicationSecret, auth.consumerKey, method, url, body, timestamp].join("+");
    return {
      headers: {
        "X-Ovh-Application": auth.applicationKey,
        "X-Ovh-Consumer": auth.consumerKey,
        "X-Ovh-Timestamp": String(timestamp),
        "X-Ovh-Signature": `$1$${bytesToHex(sha1(utf8ToBytes(signed)))}`,
      },
      expired(reply) {
        const expired = reply.status === 400 && errorOf(reply).errorCode === "QUERY_TIME_OUT";
        if (expired) offset.expire(offsetMs);
        return expired;
      },
    };
  };
}

function bearing(
  { clock }: Platform,
  headers: Record<string, string>,
  issue: (deadlineMs: number) => Promise<Expiring<string>>,
): Authenticate {
  const tokens = new Cached(clock, issue);
  return async (_request, deadlineMs) => {
    const token = await tokens.get(deadlineMs);
    return {
      headers: { ...headers, Authorization: `Bearer ${token}` },
      expired({ status }) {
        if (status === 401) tokens.expire(token);
        return status === 401;
      },
    };
  };
}

async function requestToken(
  platform: Platform,
  request: { url: string; type: string; body: string },
  deadlineMs: number,
): Promise<Reply> {
  const headers = { Accept: "application/json", "Content-Type": request.type };
  const reply = await ask(platform, request.url, { method: "POST", headers, body: request.body }, deadlineMs);
  if (reply.status < 300) return reply;
  // The body is left out, since a token service may quote what it was sent.
  const said = `${request.url} answered ${reply.status} to the request for a token`;
  if (isBusy(reply.status)) throw new ProviderError("throttled", said);
  throw new ProviderError("denied", `${said}. Check the provider's auth values, and that they belong to its endpoint.`);
}

const oauth2Reply = z.object({ access_token: z.string(), expires_in: z.number() });

async function oauth2Token(
  { clientId, clientSecret }: Auth<"oauth2">,
  { oauth2 }: Endpoints,
  platform: Platform,
  deadlineMs: number,
): Promise<Expiring<string>> {
  const form = { grant_type: "client_credentials", scope: "all", client_id: clientId, client_secret: clientSecret };
  const request = {
    url: oauth2,
    type: "application/x-www-form-urlencoded",
    body: new URLSearchParams(form).toString(),
  };
  const token = parse(oauth2Reply, jsonOf(await requestToken(platform, request, deadlineMs)), "a token");
  return { value: token.access_token, untilMs: platform.clock.now() + token.expires_in * SECOND_MS - RENEW_EARLY_MS };
}

function keystoneRequest(auth: Auth<`openstack-${string}`>, projectId: string): object {
  if (auth.method === "openstack-password") {
    const user = { name: auth.username, password: auth.password, domain: { name: auth.domain } };
    return { identity: { methods: ["password"], password: { user } }, scope: { project: { id: projectId } } };
  }
  // Keystone forbids a scope here: the credential fixes the project.
  const credential = { id: auth.applicationCredentialId, secret: auth.applicationCredentialSecret };
  return { identity: { methods: ["application_credential"], application_credential: credential } };
}

const keystoneReply = z.object({ token: z.object({ expires_at: z.string().transform(Date.parse).pipe(z.number()) }) });

async function keystoneToken(
  auth: object,
  { keystone }: Endpoints,
  platform: Platform,
  deadlineMs: number,
): Promise<Expiring<string>> {
  const request = { url: `${keystone}/auth/tokens`, type: "application/json", body: JSON.stringify({ auth }) };
  const reply = await requestToken(platform, request, deadlineMs);
  const token = parse(z.string(), reply.headers.get("x-subject-token"), "the X-Subject-Token header");
  const expiresAtMs = parse(keystoneReply, jsonOf(reply), "a token").token.expires_at;
  return { value: `OpenStack/${token}`, untilMs: expiresAtMs - RENEW_EARLY_MS };
}
