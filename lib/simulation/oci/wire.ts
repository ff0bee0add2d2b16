import type { WireReply, WireRequest } from "../cloud.ts";
import type { Settings } from "./options.ts";

export class ApiError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function notFound(): ApiError {
  return new ApiError(404, "NotAuthorizedOrNotFound", "Authorization failed or requested resource not found.");
}

export function invalid(message: string): ApiError {
  return new ApiError(400, "InvalidParameter", message);
}

export function found<Value>(value: Value | undefined): Value {
  if (value === undefined) throw notFound();
  return value;
}

export function json(value: unknown, headers: Record<string, string> = {}, status = 200): WireReply {
  return { status, headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(value) };
}

export function timestamp(ms: number | undefined, { timestamps }: Settings): string | null {
  if (ms === undefined) return null;
  const text = new Date(ms).toISOString();
  return timestamps === "seconds" ? text.replace(/\.\d+/, "") : text;
}

export function paged(items: readonly unknown[], { url }: WireRequest, { pages }: Settings): WireReply {
  const page = url.searchParams.get("page");
  if (pages === "small" && page === null && items.length > 0) return json([], { "opc-next-page": "at+0" });
  const start = Number(page?.replace("at+", "") ?? 0);
  if (Number.isNaN(start)) throw invalid("Invalid page token");
  const end = start + Math.min(Number(url.searchParams.get("limit") ?? 50), pages === "small" ? 2 : 1000);
  return json(items.slice(start, end), end < items.length ? { "opc-next-page": `at+${end}` } : {});
}

/** Handlers by method and path, where `*` stands for an id, such as `GET instancePools/*`. */
export type Routes = Record<string, (request: WireRequest, ...ids: string[]) => WireReply>;
