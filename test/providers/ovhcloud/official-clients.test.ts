import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import oauth2Client from "@ovhcloud/node-ovh";
import keyClient from "ovh";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import type { OvhCloudOptions } from "../../../lib/simulation/ovhcloud/cloud.ts";
import { CREDENTIALS } from "../../../lib/simulation/ovhcloud/identity.ts";
import { CLUSTER_ID, PROJECT_ID } from "../../../lib/simulation/ovhcloud/options.ts";
import { valueOf } from "../bench.ts";
import { aBench, type Tap } from "./subject.ts";

const PEM = readFileSync(new URL("fixtures/loopback.pem", import.meta.url), "utf8");
const HOST = "127.0.0.1";
// Both clients leave the port out of the address that they sign.
const ORIGIN = `https://${HOST}`;
const KUBE = `/cloud/project/${PROJECT_ID}/kube/${CLUSTER_ID}`;
const { applicationKey, applicationSecret, consumerKey } = CREDENTIALS["application-key"];

// Neither client takes a certificate authority.
beforeAll(() => void (https.globalAgent.options.ca = PEM));
afterAll(() => delete https.globalAgent.options.ca);

/** Every such cloud is the same, down to its ids and its clock. */
function aCloud(options: OvhCloudOptions) {
  const made = aBench({ origin: ORIGIN, ...options });
  return { ...made, pool: made.bench.addPool({ name: "web", size: 2 }) };
}

async function serve(tap: Tap): Promise<number> {
  const server = https.createServer({ cert: PEM, key: PEM }, (request, response) => {
    void text(request).then((body) => {
      const headers = request.headers as Record<string, string>;
      const reply = tap.handle({ method: request.method!, url: new URL(request.url!, ORIGIN), headers, body });
      response.writeHead(reply.status, { ...reply.headers, connection: "close" }).end(reply.body);
    });
  });
  await once(server.listen(0, HOST), "listening");
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
    server.close();
  });
  return (server.address() as AddressInfo).port;
}

/** Reads a pool, grows it and removes a node: once through an official client, and once through the provider. */
async function bothWays(options: OvhCloudOptions, connect: (port: number) => any) {
  const [theirs, ours] = [aCloud(options), aCloud(options)];
  const client = connect(await serve(theirs.tap));
  const path = `${KUBE}/nodepool/${theirs.pool.id}`;
  const { desiredNodes } = await client.requestPromised("GET", path);
  const [node] = await client.requestPromised("GET", `${path}/nodes`);
  await client.requestPromised("PUT", path, { desiredNodes: desiredNodes + 2 });
  await client.requestPromised("PUT", path, { desiredNodes: 3, nodesToRemove: [node.id] });

  valueOf(await ours.bench.grow(ours.pool, 2, 4));
  valueOf(await ours.bench.remove(ours.pool, 4, [node.id]));

  expect([theirs.pool.target, ours.pool.target]).toEqual([3, 3]);
  return { theirs: theirs.tap, ours: ours.tap };
}

/** The distinct calls about the pool, with their credentials. */
function callsOf(tap: Tap) {
  const calls = tap.exchanges.filter(({ url }) => url.pathname.includes("/nodepool/"));
  return new Set(
    calls.map(({ method, url, body, headers }) => {
      const proof = Object.entries(headers).filter(([name]) => /^(x-ovh-|authorization)/.test(name));
      return [method, url.href, body, ...proof.map(String).sort()].join(" ");
    }),
  );
}

test("the ovh client works against the simulator, and sends the requests and signatures that we do", async () => {
  const { theirs, ours } = await bothWays({ auth: "application-key" }, (port) =>
    keyClient({ host: HOST, port, appKey: applicationKey, appSecret: applicationSecret, consumerKey }),
  );

  expect(callsOf(ours)).toEqual(callsOf(theirs));
  expect(callsOf(ours).size).toBe(4);
});

test("the simulator refuses the ovh client's signature when the secret is wrong", async () => {
  const port = await serve(aCloud({}).tap);
  const client = keyClient({ host: HOST, port, appKey: applicationKey, appSecret: "another", consumerKey });

  await expect(client.requestPromised("GET", KUBE)).rejects.toEqual({ error: 400, message: "Invalid signature" });
});

test("OVHcloud's OAuth2 client works against the simulator, and asks for the token and makes the calls that we do", async () => {
  const { clientId, clientSecret } = CREDENTIALS.oauth2;
  const { theirs, ours } = await bothWays({ auth: "oauth2" }, (port) => {
    const client = oauth2Client({
      host: HOST,
      port,
      clientID: clientId,
      clientSecret,
      tokenURL: `${ORIGIN}:${port}/auth/`,
    });
    // Its token requests bypass the global agent unless they are given it.
    const Tokens = client.oauthClient.constructor;
    client.oauthClient = new Tokens({ ...client.oauthConfig, http: { agent: https.globalAgent } });
    return client;
  });

  const grantOf = (tap: Tap) => {
    const form = new URLSearchParams(tap.to("/auth/oauth2/token")[0]!.body);
    return [form.get("grant_type"), form.get("scope")];
  };
  expect(grantOf(ours)).toEqual(grantOf(theirs));
  expect(callsOf(ours)).toEqual(callsOf(theirs));
});
