import http from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createSecureContext } from "node:tls";
import { createGunzip } from "node:zlib";
import {
  type Fetch,
  type FetchInit,
  type FetchResponse,
  messageOf,
  type TlsOptions,
} from "../../lib/platform/platform.ts";

/** Under the 60 s after which load balancers commonly drop an idle connection. */
const POOLING = { keepAlive: true, timeout: 30_000 };

/**
 * `Fetch` on Node's own HTTP client, over kept connections. The global `fetch` costs more to load and to run, and
 * takes no private CA.
 */
export function nodeFetch(tls?: TlsOptions): Fetch {
  const plain = new http.Agent(POOLING);
  // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch verification off.
  const secure = new https.Agent({ ...POOLING, rejectUnauthorized: true, ...(tls && tlsSettings(tls)) });
  return (address, init) => {
    const url = new URL(address);
    return request(url, init, url.protocol === "https:" ? secure : plain);
  };
}

function tlsSettings({ ca, cert, key, serverName }: TlsOptions): https.AgentOptions {
  try {
    return { secureContext: createSecureContext({ ca, cert, key }), ...(serverName && { servername: serverName }) };
  } catch (error) {
    throw new Error(`${messageOf(error)}; give a whole PEM certificate and its own key, without a passphrase`);
  }
}

function request(url: URL, init: FetchInit, agent: http.Agent): Promise<FetchResponse> {
  const { method, body, signal } = init;
  const headers = { ...init.headers };
  // Lists of pods shrink many times over, which is worth processor time everywhere but on loopback.
  if (!/^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname)) headers["accept-encoding"] ??= "gzip";
  // Node leaves the length out of a DELETE.
  if (body !== undefined) headers["content-length"] = `${Buffer.byteLength(body)}`;
  return new Promise((resolve, reject) => {
    let answered = false;
    const sent = (url.protocol === "https:" ? https : http).request(
      url,
      { method, headers, agent, signal },
      (message) => {
        answered = true;
        resolve(toResponse(message));
      },
    );
    sent.on("error", (error: NodeJS.ErrnoException) => {
      // The server closed a kept connection as we took it up. Only a read is safe to send again.
      const isStale = !answered && sent.reusedSocket && error.code === "ECONNRESET" && method === "GET";
      if (isStale) resolve(request(url, init, agent));
      // A host with several addresses fails with one error for each, and no message of its own.
      else reject(error instanceof AggregateError ? error.errors[0] : error);
    });
    sent.end(body);
  });
}

function toResponse(message: http.IncomingMessage): FetchResponse {
  // A fault on either side of the pipeline reaches whoever reads the body.
  const body: Readable =
    message.headers["content-encoding"] === "gzip" ? pipeline(message, createGunzip(), () => {}) : message;
  return {
    status: message.statusCode ?? 0,
    headers: { get: (name) => message.headers[name.toLowerCase()]?.toString() ?? null },
    text: async () => Buffer.concat(await body.toArray()).toString(),
    body,
  };
}
