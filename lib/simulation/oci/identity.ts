import { createHash, generateKeyPairSync, verify } from "node:crypto";
import { MINUTE_MS } from "../../model/duration.ts";
import type { WireRequest } from "../cloud.ts";
import { ApiError } from "./wire.ts";

// Far too small for real use, and quick to verify. It exists in this process only.
const KEY = generateKeyPairSync("rsa", { modulusLength: 512 });
export const PRIVATE_KEY = KEY.privateKey.export({ type: "pkcs8", format: "pem" }).toString();

const BODY_HEADERS = ["content-type", "content-length", "x-content-sha256"];

function notAuthenticated(): ApiError {
  const message = "The required information to complete authentication was not provided or was incorrect.";
  return new ApiError(401, "NotAuthenticated", message);
}

/** Checks a request's signature against the bytes received. */
export function authenticate({ method, url, headers, body }: WireRequest, keyId: string, nowMs: number): void {
  const pairs = (headers.authorization ?? "").matchAll(/(\w+)="([^"]*)"/g);
  const fields = new Map([...pairs].map(([, name, value]) => [name, value]));
  const signed = fields.get("headers")?.toLowerCase().split(" ") ?? [];
  const hasBody = ["POST", "PUT", "PATCH"].includes(method);
  const dateHeader = signed.includes("x-date") ? "x-date" : "date";
  const received: Record<string, string> = {
    ...headers,
    "(request-target)": `${method.toLowerCase()} ${url.pathname}${url.search}`,
    host: url.host,
    ...(hasBody && {
      "content-length": String(Buffer.byteLength(body)),
      "x-content-sha256": createHash("sha256").update(body).digest("base64"),
    }),
  };
  const text = signed.map((name) => `${name}: ${received[name]}`).join("\n");
  const isValid =
    fields.get("version") === "1" &&
    fields.get("algorithm") === "rsa-sha256" &&
    fields.get("keyId") === keyId &&
    [dateHeader, "(request-target)", "host", ...(hasBody ? BODY_HEADERS : [])].every((name) => signed.includes(name)) &&
    Math.abs(Date.parse(headers[dateHeader] ?? "") - nowMs) <= 5 * MINUTE_MS &&
    verify("sha256", Buffer.from(text), KEY.publicKey, Buffer.from(fields.get("signature") ?? "", "base64"));
  if (!isValid) throw notAuthenticated();
}

/** Checks a Kubernetes bearer token, which is a signed request for `address`. */
export function authenticateToken(token: string, address: string, keyId: string, nowMs: number): void {
  const url = new URL(Buffer.from(token, "base64url").toString());
  const headers = Object.fromEntries(url.searchParams);
  url.search = "";
  if (url.href !== address || token.length % 4 !== 0 || /[+/]/.test(token)) throw notAuthenticated();
  authenticate({ method: "GET", url, headers, body: "" }, keyId, nowMs);
}
