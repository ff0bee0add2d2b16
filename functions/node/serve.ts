import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { InputError } from "../../lib/config/error.ts";
import { createApp } from "../../lib/http/app.ts";
import { messageOf, type Platform } from "../../lib/platform/platform.ts";
import type { Cluster } from "../../lib/reconcile/cluster.ts";
import type { Queue } from "../../lib/reconcile/queue.ts";

export interface HttpOptions {
  /** 0 takes a free one. */
  port: number;
  /** Default: loopback. */
  host?: string;
}

export interface HttpServer {
  url: string;
  close(): Promise<void>;
}

export function serve(
  clusters: Cluster[],
  platform: Platform,
  queue: Queue,
  options: HttpOptions,
): Promise<HttpServer> {
  return serveFetch(createApp(clusters, platform, queue).fetch, options);
}

export async function serveFetch(
  fetch: (request: Request) => Response | Promise<Response>,
  { port, host = "127.0.0.1" }: HttpOptions,
): Promise<HttpServer> {
  const listener = getRequestListener(fetch, { overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response));
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new InputError(`Cannot listen on ${host} port ${port}: ${messageOf(error)}. Choose another address or port.`);
  }
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
