import { hmac } from "@noble/hashes/hmac";
import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex, concatBytes, utf8ToBytes } from "@noble/hashes/utils";
import { auth } from "hono/utils/basic-auth";

/** Compares digests, and all of their bytes, so the time taken says nothing about the secret or its length. */
export function isSame(given: string, secret: string): boolean {
  const expected = sha256(secret);
  return sha256(given).reduce((differs, byte, index) => differs | (byte ^ (expected[index] ?? 0)), 0) === 0;
}

export function sign(key: string | Uint8Array, prefix: string, body: Uint8Array = new Uint8Array()): Uint8Array {
  return hmac(sha256, key, concatBytes(utf8ToBytes(prefix), body));
}

export function signHex(key: string, prefix: string, body?: Uint8Array): string {
  return bytesToHex(sign(key, prefix, body));
}

export function bearerToken(request: Request): string {
  return /^Bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
}

/** For senders that offer either. The user name of basic auth is not looked at. */
export function hasTokenOrPassword(request: Request, secret: string): boolean {
  return isSame(auth(request)?.password ?? bearerToken(request), secret);
}
