import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { nodePlatform } from "../../functions/node/platform.ts";
import { InputError } from "../../lib/config/error.ts";
import { parseConfig } from "../../lib/config/load.ts";
import { connectKubernetes } from "../../lib/kubernetes/connect.ts";

const TLS = join(import.meta.dirname, "fixtures/tls");
const pem = (name) => readFileSync(join(TLS, name), "utf8");

let dir, listener, server, revoked, aheadMs;

// It answers with who the caller seems to be.
beforeEach(async () => {
  dir = mkdtempSync(join(tmpdir(), "spillway-access-"));
  cpSync(TLS, join(dir, ".kube"), { recursive: true });
  revoked = new Set();
  aheadMs = 0;
  const tls = {
    cert: pem("server.crt"),
    key: pem("server.key"),
    ca: pem("ca.crt"),
    requestCert: true,
    rejectUnauthorized: false,
  };
  listener = createServer(tls, ({ headers, socket }, response) => {
    const token = headers.authorization?.replace("Bearer ", "");
    const user = socket.authorized ? socket.getPeerCertificate().subject.CN : undefined;
    response.statusCode = revoked.has(token) ? 401 : 200;
    response.end(JSON.stringify({ token, user, name: socket.servername || undefined, extra: headers["x-extra"] }));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  server = `https://127.0.0.1:${listener.address().port}`;
});

afterEach(() => {
  vi.unstubAllEnvs();
  listener.close().closeAllConnections();
  rmSync(dir, { recursive: true });
});

function write(name, text) {
  mkdirSync(join(dir, name, ".."), { recursive: true });
  writeFileSync(join(dir, name), typeof text === "string" ? text : stringify(text));
  return join(dir, name);
}

const kubeconfig = (user, cluster = {}, name = "main") => ({
  "current-context": name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster: { server, "certificate-authority": "ca.crt", ...cluster } }],
  users: [{ name, user }],
});

async function connect(cluster = {}, env = {}, adjust = (platform) => platform) {
  const node = nodePlatform({ env: { HOME: dir, ...env } });
  const platform = adjust({ ...node, clock: { ...node.clock, now: () => Date.now() + aheadMs } });
  const config = parseConfig(JSON.stringify({ cluster }), { file: join(dir, "spillway.yaml"), env });
  const kube = await connectKubernetes(config.cluster, platform, config.file);
  return () => kube.write("POST", "/", {}, platform.clock.now() + 20_000);
}

async function whoAmI(user, cluster = {}) {
  write(".kube/config", kubeconfig(user, cluster));
  return (await connect())();
}

describe("a kubeconfig", () => {
  test("is found in the home folder, and its paths start at its own folder", async () => {
    expect(await whoAmI({ "client-certificate": "client.crt", "client-key": "./client.key" })).toEqual({
      user: "tester",
    });
  });

  test("may hold its certificates in base64, and what tools leave empty", async () => {
    const user = {
      "client-certificate-data": btoa(pem("client.crt")),
      "client-key-data": btoa(pem("client.key")),
      token: "",
      exec: null,
    };
    const cluster = {
      "certificate-authority": "",
      "certificate-authority-data": btoa(pem("ca.crt")),
      "insecure-skip-tls-verify": false,
    };
    expect(await whoAmI(user, cluster)).toEqual({ user: "tester" });
  });

  test("is named relative to the config, and may have been saved on Windows", async () => {
    write(".kube/other", `\uFEFF${stringify(kubeconfig({ token: "t" })).replaceAll("\n", "\r\n")}`);
    expect(await (await connect({ kubeconfig: ".kube/other" }))()).toEqual({ token: "t" });
  });

  test("may be given as text, where there are no files", async () => {
    const text = stringify(kubeconfig({ token: "t" }, { "certificate-authority-data": btoa(pem("ca.crt")) }));
    const ask = await connect({ kubeconfig: "${TEXT}" }, { TEXT: text }, (platform) => ({
      ...platform,
      machine: undefined,
    }));
    expect(await ask()).toEqual({ token: "t" });
  });

  test("merges with the others in KUBECONFIG, where the first wins and unused entries may be broken", async () => {
    const files = [
      join(dir, "absent"),
      write(".kube/one", kubeconfig({ token: "one" })),
      write(".kube/two", kubeconfig({ token: "shadowed" }, { "insecure-skip-tls-verify": true })),
      write(".kube/three", kubeconfig({ token: "three" }, {}, "third")),
    ];
    const env = { KUBECONFIG: files.join(delimiter) };
    expect(await (await connect({}, env))()).toEqual({ token: "one" });
    expect(await (await connect({ context: "third" }, env))()).toEqual({ token: "three" });
    await expect(connect({ context: "thrid" }, env)).rejects.toThrow(
      /no context "thrid"; set cluster.context, or init's --context, to one of main, third/,
    );
  });

  test("gives way to a credential in the config", async () => {
    write(".kube/config", kubeconfig({ "auth-provider": { name: "oidc" } }));
    expect(await (await connect({ token: "own" }))()).toEqual({ token: "own" });
  });

  test.each([
    [
      {},
      { "insecure-skip-tls-verify": true },
      /config:\d+: clusters\[0\].cluster.insecure-skip-tls-verify: Spillway never/,
    ],
    [{}, { server: "http://cluster.invalid" }, /cluster.server: .*loopback only/],
    [{}, { "proxy-url": "http://127.0.0.1:1" }, /proxy-url: this is not supported/],
    [{}, { "certificate-authority": "absent.crt" }, /absent.crt: there is no such file/],
    [{ "auth-provider": { name: "oidc" } }, {}, /auth-provider: .*use an exec plugin/],
    [{ token: "t", as: "someone" }, {}, /user.as: this is not supported/],
    [{ "client-key": "client.key" }, {}, /give both/],
    [
      { "client-certificate": "client.crt", "client-key": "server.key" },
      {},
      /certificates cannot be used: .*its own key/,
    ],
    [{ token: "hunter2\nx" }, {}, /^(?!.*hunter2).*token holds a line break/],
  ])("with user %j and cluster %j is refused as bad input", async (user, cluster, message) => {
    const error = await whoAmI(user, cluster).catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  });

  test("that is nowhere to be found is asked for", async () => {
    await expect(connect()).rejects.toThrow("there is no kubeconfig at ~/.kube/config; set KUBECONFIG");
  });

  test("given in base64 is not quoted as a path", async () => {
    const encoded = btoa(stringify(kubeconfig({ token: "t" })));
    await expect(connect({ kubeconfig: encoded })).rejects.toThrow(/yaml: kubeconfig is neither a path nor/);
  });
});

describe("the server's certificate", () => {
  test("must come from the given authority, whatever the environment says", async () => {
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    await expect(whoAmI({}, { "certificate-authority": "other-ca.crt" })).rejects.toThrow(/certificate/);
    await expect((await connect({ server }))()).rejects.toThrow(/certificate/);
  });

  test("must hold tls-server-name", async () => {
    expect(await whoAmI({}, { "tls-server-name": "kubernetes.test" })).toEqual({ name: "kubernetes.test" });
    await expect(whoAmI({}, { "tls-server-name": "other.test" })).rejects.toThrow(/does not match/);
  });
});

test("inline values may be PEM or base64, and may end in a line break", async () => {
  const ask = await connect({
    server,
    certificateAuthority: `${btoa(pem("ca.crt")).replace(/.{76}/g, "$&\n")}\n`,
    clientCertificate: pem("client.crt"),
    clientKey: btoa(pem("client.key")),
    token: "t\n",
    headers: { "X-Extra": "e\r\n" },
  });
  expect(await ask()).toEqual({ token: "t", user: "tester", extra: "e" });
});

test("a token file is read again after a 401, and each minute", async () => {
  write(".kube/token", "first\n");
  write(".kube/config", kubeconfig({ tokenFile: "token" }));
  const ask = await connect();
  await ask();
  write(".kube/token", "second");
  revoked.add("first");
  expect(await ask()).toEqual({ token: "second" });
  write(".kube/token", "third");
  aheadMs = 60_000;
  expect(await ask()).toEqual({ token: "third" });
});

test("in a pod, the ServiceAccount is used when asked for, or when there is no kubeconfig", async () => {
  write(".kube/token", "of-the-pod");
  const mount = (path) => path.replace("/var/run/secrets/kubernetes.io/serviceaccount", join(dir, ".kube"));
  const mounted = ({ machine, ...platform }) => ({
    ...platform,
    machine: { ...machine, readText: (path) => machine.readText(mount(path)) },
  });
  const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: new URL(server).port };
  expect(await (await connect({}, env, mounted))()).toEqual({ token: "of-the-pod" });
  write(".kube/config", kubeconfig({ token: "of-the-file" }));
  expect(await (await connect({ inCluster: true }, env, mounted))()).toEqual({ token: "of-the-pod" });
  await expect(connect({ inCluster: true }, {}, mounted)).rejects.toThrow("this is not a pod");
});

test("an OKE cluster's tokens are made from an API key, and made again before they expire", async () => {
  const privateKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const account = {
    tenancy: "ocid1.tenancy.oc1..test",
    user: "ocid1.user.oc1..test",
    fingerprint: "00:11",
    privateKey,
  };
  const oke = { ...account, region: "us-ashburn-1", clusterId: "ocid1.cluster.oc1..test" };
  const ask = await connect({ server, certificateAuthority: pem("ca.crt"), oke });
  const { token } = await ask();
  expect(Buffer.from(token, "base64url").toString()).toContain("/cluster_request/ocid1.cluster.oc1..test?");
  aheadMs = 270_000;
  expect((await ask()).token).not.toBe(token);
});

describe("an exec plugin", () => {
  const plugin = (script, rest = {}) => ({
    exec: {
      apiVersion: "client.authentication.k8s.io/v1",
      command: process.execPath,
      args: [write("plugin.cjs", script)],
      ...rest,
    },
  });
  const printing = (status) => `console.log(JSON.stringify({ kind: "ExecCredential", status: ${status} }))`;

  test("runs once for many calls, and again on expiry and after a 401", async () => {
    const count = 'const fs = require("fs"), log = __filename + ".runs"; fs.appendFileSync(log, "x");';
    const expiry = new Date(Date.now() + 3_600_000).toISOString();
    write(
      ".kube/config",
      kubeconfig(plugin(count + printing(`{ token: "t" + fs.statSync(log).size, expirationTimestamp: "${expiry}" }`))),
    );
    const ask = await connect();
    expect([...(await Promise.all([ask(), ask()])), await ask()]).toEqual([
      { token: "t1" },
      { token: "t1" },
      { token: "t1" },
    ]);
    revoked.add("t1");
    expect(await ask()).toEqual({ token: "t2" });
    aheadMs = 3_600_000;
    expect(await ask()).toEqual({ token: "t3" });
  });

  test("gets its arguments untouched by a shell, its variables and the cluster", async () => {
    const token =
      "[process.argv[2], process.env.OWN, JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec.cluster.server].join()";
    const user = plugin(printing(`{ token: ${token} }`), {
      env: [{ name: "OWN", value: "own" }],
      provideClusterInfo: true,
    });
    user.exec.args.push("$HOME; *");
    expect(await whoAmI(user)).toEqual({ token: `$HOME; *,own,${server}` });
  });

  test("may give a client certificate", async () => {
    const status = JSON.stringify({ clientCertificateData: pem("client.crt"), clientKeyData: pem("client.key") });
    expect(await whoAmI(plugin(printing(status)))).toEqual({ user: "tester" });
  });

  test("that fails is explained, without its arguments or what it printed", async () => {
    const missing = plugin("", { command: "./absent", installHint: "Install it from the portal." });
    await expect(whoAmI(missing)).rejects.toThrow(
      "./absent failed: it is not installed, or not on PATH. Install it from",
    );
    const refusing = plugin('console.error("Please log in"); process.exit(3)');
    refusing.exec.args.push("hunter2");
    await expect(whoAmI(refusing)).rejects.toThrow(/^(?!.*hunter2).*ended with 3, saying "Please log in"/);
    await expect(whoAmI(plugin('console.log("hunter2")'))).rejects.toThrow(/^(?!.*hunter2).*printed no ExecCredential/);
  });
});
