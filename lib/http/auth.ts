import type { Context, MiddlewareHandler } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { HOUR_MS, SECOND_MS } from "../model/duration.ts";
import { bearerToken, isSame, signHex } from "./secrets.ts";
import { refusal, type Site } from "./site.ts";

const SESSION_MS = 12 * HOUR_MS;

/** The tokens that may read. With none, the routes that read are closed. */
function readTokens({ config }: Site): string[] {
  const tokens = [config.http.token, config.http.readToken].filter((token) => token !== undefined);
  if (tokens.length === 0) throw refusal(403, "This route is closed. Set http.token or http.readToken to open it.");
  return tokens;
}

function cookieName({ config }: Site): string {
  return `spillway-${config.cluster.name}`;
}

/** It does not hold the token, is good for one cluster, and ends when the token is changed. */
function session({ config }: Site, token: string, untilMs: number): string {
  return `${untilMs}.${signHex(token, `session ${config.cluster.name} ${untilMs}`)}`;
}

export function mayRead(site: Site, context: Context): boolean {
  const bearer = bearerToken(context.req.raw);
  const cookie = getCookie(context, cookieName(site)) ?? "";
  const untilMs = Number.parseInt(cookie);
  const isCurrent = untilMs > site.platform.clock.now();
  return readTokens(site).some(
    (token) => isSame(bearer, token) || (isCurrent && isSame(cookie, session(site, token, untilMs))),
  );
}

export function readers(site: Site): MiddlewareHandler {
  return async (context, next) => {
    if (!mayRead(site, context)) throw refusal(401, 'Send http.token or http.readToken as "Authorization: Bearer".');
    await next();
  };
}

/** Never by cookie: a browser adds no bearer token on its own, so no other site can make it write. */
export function writers({ config }: Site): MiddlewareHandler {
  return async (context, next) => {
    const { token } = config.http;
    if (!token) throw refusal(403, "This route is closed. Set http.token to open it.");
    if (!isSame(bearerToken(context.req.raw), token)) throw refusal(401, 'Send http.token as "Authorization: Bearer".');
    await next();
  };
}

/** False if `given` is no token of this cluster. */
export function signIn(site: Site, context: Context, given: string): boolean {
  if (!readTokens(site).some((token) => isSame(given, token))) return false;
  setCookie(context, cookieName(site), session(site, given, Math.floor(site.platform.clock.now()) + SESSION_MS), {
    httpOnly: true,
    sameSite: "Lax",
    // Behind a proxy that ends TLS, only the browser knows the scheme.
    secure: (context.req.header("origin") ?? context.req.url).startsWith("https:"),
    maxAge: SESSION_MS / SECOND_MS,
  });
  return true;
}

export function signOut(site: Site, context: Context): void {
  deleteCookie(context, cookieName(site));
}
