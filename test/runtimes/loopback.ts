import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { WireReply, WireRequest } from "../../lib/simulation/cloud.ts";

export const NEVER = new Promise<never>(() => {});

/** A real HTTP server on loopback, for bundles that can only be reached through sockets. */
export async function serveOnLoopback(answer: (request: WireRequest) => WireReply | Promise<WireReply>) {
  const server = createServer((request, response) => {
    const closed = new AbortController();
    response.on("close", () => closed.abort());
    const serve = async () => {
      const headers = request.headers as Record<string, string>;
      const url = new URL(request.url ?? "", origin);
      const reply = await answer({ method: request.method ?? "", url, headers, body: await text(request) });
      response.writeHead(reply.status, reply.headers);
      if (reply.stream) response.flushHeaders();
      for await (const chunk of reply.stream?.(closed.signal) ?? []) response.write(chunk);
      response.end(reply.body);
    };
    serve().catch((error) => {
      if (!closed.signal.aborted && !request.readableAborted) throw error;
    });
  });
  // A busy test process could otherwise close a kept connection just as a client takes it up.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { origin, close };
}

/** The limit only keeps a broken run from hanging. */
export async function until(what: string, check: () => unknown, limitMs = 90_000) {
  for (const endMs = Date.now() + limitMs; !(await check()); await sleep(20)) {
    if (Date.now() > endMs) throw new Error(`Waited ${limitMs / 1000} s in vain for ${what}`);
  }
}
