import * as z from "zod";
import type { Failure } from "../../model/pool.ts";
import { messageOf, type FetchInit, type Platform } from "../../platform/platform.ts";
import { type Reply, send } from "../../platform/send.ts";
import { ProviderError } from "../failure.ts";

/** Quota is per project and region, so all pools of a cluster share it. */
export const QUOTA_SCOPE = "ovhcloud/quota";

export interface Call {
  method: "GET" | "PUT" | "POST" | "DELETE";
  path: string;
  /** The IAM action that it needs, without its prefix. Absent for a public call. */
  action?: string;
  body?: unknown;
}

/** An answer other than a success. */
export class Refusal extends ProviderError {
  readonly status: number;

  constructor(status: number, { kind, message, scope }: Failure) {
    super(kind, message, scope);
    this.status = status;
  }
}

/** For a request that changes no pool, where a lost answer means only "try again". */
export async function ask(
  platform: Platform,
  url: string,
  init: Omit<FetchInit, "signal">,
  deadlineMs: number,
): Promise<Reply> {
  try {
    return await send(platform, url, init, deadlineMs);
  } catch (error) {
    throw new ProviderError("throttled", messageOf(error));
  }
}

/** Undefined for text that is not JSON. The parser's own error would quote the text, which may hold a token. */
export function jsonOf(reply: Reply): unknown {
  try {
    return JSON.parse(reply.text);
  } catch {
    return undefined;
  }
}

export function parse<Value>(schema: z.ZodType<Value>, data: unknown, what: string): Value {
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  const [first] = parsed.error.issues.map(({ path, message }) => [...path, message].join(": "));
  throw new ProviderError("rejected", `OVHcloud's answer about ${what} was not understood (${first})`);
}

const errorSchema = z.object({ message: z.string().optional(), errorCode: z.string().nullish() }).catch({});

export function errorOf(reply: Reply): z.infer<typeof errorSchema> {
  return errorSchema.parse(jsonOf(reply));
}

export function isBusy(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

const BAD_KEY_CODES = ["INVALID_SIGNATURE", "INVALID_KEY", "INVALID_CREDENTIAL", "NOT_CREDENTIAL"];

export function refusalOf({ method, path, action }: Call, reply: Reply): Refusal {
  const { status } = reply;
  const { message = "no explanation", errorCode } = errorOf(reply);
  const queryId = reply.headers.get("x-ovh-queryid");
  // The path is mostly ids, and would push the cause out of a saved message.
  const said = `OVHcloud answered ${status} to ${action ?? path}: ${message}${queryId ? ` (query ${queryId})` : ""}`;
  const refusal = (kind: Failure["kind"], fix?: string, scope?: string): Refusal =>
    new Refusal(status, { kind, message: fix ? `${said}. ${fix}` : said, scope });

  if (isBusy(status)) return refusal(method === "GET" || status === 429 ? "throttled" : "outcome-unknown");
  if (/\[Insufficient\w+Quota\]/.test(message)) {
    return refusal("quota", "Raise the project's quota in this region.", QUOTA_SCOPE);
  }
  if (status === 401 || BAD_KEY_CODES.includes(errorCode ?? "")) {
    return refusal("denied", "Check the provider's auth values, and that they belong to its endpoint.");
  }
  if (status === 403) return refusal("denied", action && `Grant the action publicCloudProject:apiovh:${action}.`);
  if (status === 460) return refusal("denied", "The project has expired; renew it.");
  if (method !== "GET" && (status === 404 || status === 409)) return refusal("conflict");
  return refusal("rejected", status === 404 ? "Check the provider's projectId, clusterId and endpoint." : undefined);
}
