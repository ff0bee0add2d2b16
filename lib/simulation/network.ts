import type { Clock, Fetch, FetchInit, FetchResponse, Platform } from "../platform/platform.ts";
import type { Server, WireReply } from "./cloud.ts";

/** Hands a request to the server that serves its address. Nothing leaves the process. */
export function deliver(
  servers: readonly Server[],
  clock: Clock,
  address: string | URL,
  init: Omit<FetchInit, "signal">,
): WireReply {
  const url = address instanceof URL ? address : new URL(address);
  const server = servers.find((candidate) => candidate.serves(url));
  if (!server) throw new Error(`No simulated server answers at ${url.origin}`);
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(init.headers)) headers[name.toLowerCase()] = value;
  const reply = server.handle({ method: init.method, url, headers, body: init.body ?? "" });
  return { ...reply, headers: { date: new Date(clock.now()).toUTCString(), ...reply.headers } };
}

export function respond(reply: WireReply, signal: AbortSignal): FetchResponse {
  return {
    status: reply.status,
    headers: { get: (name) => reply.headers?.[name.toLowerCase()] ?? null },
    text: () => Promise.resolve(reply.body ?? ""),
    get body() {
      return reply.stream?.(signal) ?? null;
    },
  };
}

/** A network without faults, on which each call takes `latencyMs`. */
export function simulatedFetch(servers: readonly Server[], clock: Clock, latencyMs = 10): Fetch {
  return async (url, init) => {
    await new Promise<void>((resolve) => clock.after(latencyMs, resolve));
    init.signal.throwIfAborted();
    return respond(deliver(servers, clock, url, init), init.signal);
  };
}

/** The same numbers for the same seed. */
export function seededRandom(seed: number): () => number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}

export function simulatedPlatform(fetch: Fetch, clock: Clock, overrides: Partial<Platform> = {}): Platform {
  return { fetch, fetchWithTls: () => fetch, clock, random: seededRandom(1), log: () => {}, env: {}, ...overrides };
}
