import { expect, test } from "vitest";
import { createApp } from "../../lib/http/app.ts";
import { HOUR_MS } from "../../lib/model/duration.ts";
import { aRig, aSource, bearer, READ_TOKEN, RUNNER, SECRET, TOKEN } from "./rig.ts";

const READS = ["/", "/status", "/metrics", "/holds"];
const WRITES = [
  ["POST", "/wake"],
  ["PUT", "/holds/a"],
  ["DELETE", "/holds/a"],
];
const statusOf = async (app, method, path, headers = {}) => (await app.request(path, { method, headers })).status;
const signIn = (app, path, token, origin = "http://localhost") =>
  app.request(path, { method: "POST", headers: { origin }, body: new URLSearchParams({ token }) });
const cookieFrom = (response) => ({ cookie: response.headers.get("set-cookie").split(";")[0] });

test("health needs no token and no cluster", async () => {
  const rig = aRig();
  expect(await rig.send("GET", "/healthz", undefined, {})).toEqual({ status: 200, body: { ok: true } });
  expect(rig.calls).toEqual([]);
});

test("a wake-up queues one message for its cluster, and answers 503 if it cannot", async () => {
  const rig = aRig();
  expect((await rig.send("POST", "/wake")).status).toBe(202);
  expect(rig.wakes).toEqual([{ cluster: "default", cause: "webhook", atMs: rig.clock.now(), hops: 0 }]);
  rig.queue.send = () => Promise.reject(new Error("queue is down"));
  expect((await rig.send("POST", "/wake")).status).toBe(503);
});

test("with no secret every route is closed, also to an empty token", async () => {
  const rig = aRig({ http: { token: undefined, readToken: undefined, webhooks: { hook: { type: "bearer" } } } });
  const routes = [
    ...READS.map((path) => ["GET", path]),
    ...WRITES,
    ["POST", "/webhooks/hook"],
    ["POST", "/webhooks/constructor"],
  ];
  for (const [method, path] of routes) expect(await statusOf(rig.app, method, path, bearer(""))).toBe(403);
  expect((await signIn(rig.app, "/", "")).status).toBe(403);
  expect([...rig.calls, ...rig.wakes]).toEqual([]);
});

test("each secret opens its own routes and no others", async () => {
  const { app } = aSource("bearer");
  for (const path of READS) {
    for (const token of [TOKEN, READ_TOKEN]) expect(await statusOf(app, "GET", path, bearer(token))).toBe(200);
    for (const token of ["", SECRET, `${TOKEN}x`]) expect(await statusOf(app, "GET", path, bearer(token))).toBe(401);
  }
  for (const [method, path] of WRITES) {
    for (const token of ["", READ_TOKEN, SECRET]) expect(await statusOf(app, method, path, bearer(token))).toBe(401);
  }
  expect(await statusOf(app, "POST", "/webhooks/hook", bearer(TOKEN))).toBe(401);
});

test("a session reads but never writes, does not hold the token, cannot be prolonged, and ends", async () => {
  const { app, clock } = aRig();
  const response = await signIn(app, "/", TOKEN, "http://localhost");
  const { cookie } = cookieFrom(response);
  expect(cookie).not.toContain(TOKEN);
  for (const path of READS) expect(await statusOf(app, "GET", path, { cookie })).toBe(200);
  for (const [method, path] of WRITES) expect(await statusOf(app, method, path, { cookie })).toBe(401);
  expect(await statusOf(app, "GET", "/", { cookie: cookie.replace("=1", "=2") })).toBe(401);
  await clock.run(12 * HOUR_MS);
  expect(await statusOf(app, "GET", "/", { cookie })).toBe(401);
});

test("a session made over HTTPS stays on it, and another site's form signs nobody in", async () => {
  const { app } = aRig();
  const secure = await signIn(app, "https://localhost/", TOKEN, "https://localhost");
  expect(secure.headers.get("set-cookie")).toMatch(/HttpOnly; Secure; SameSite=Lax/);
  const foreign = await signIn(app, "/", TOKEN, "http://localhost:9");
  expect([foreign.status, foreign.headers.get("set-cookie")]).toEqual([403, null]);
});

test("with several clusters routes name one, and its secrets and sessions open no other", async () => {
  const rigOf = (name) =>
    aRig({
      cluster: { name },
      http: { token: `${TOKEN}-${name}`, webhooks: { hook: { type: "bearer", secret: `${SECRET}-${name}` } } },
    });
  const [east, west] = [rigOf("east"), rigOf("west")];
  const app = createApp([east.access, west.access], east.platform, east.queue);
  const put = (path, token) => east.send("PUT", `${path}/holds/a`, RUNNER, bearer(token), app);

  expect((await put("/clusters/west", `${TOKEN}-east`)).status).toBe(401);
  expect(await statusOf(app, "POST", "/clusters/west/webhooks/hook", bearer(`${SECRET}-east`))).toBe(401);
  expect(await put("", `${TOKEN}-west`)).toMatchObject({
    status: 404,
    body: { error: expect.stringContaining("/clusters/NAME") },
  });
  expect((await put("/clusters/west", `${TOKEN}-west`)).status).toBe(200);
  expect([(await east.holds()).length, (await west.holds()).length]).toEqual([0, 1]);
  expect(east.wakes).toMatchObject([{ cluster: "west" }]);

  const { cookie } = cookieFrom(await signIn(app, "/clusters/east", READ_TOKEN));
  expect(await statusOf(app, "GET", "/clusters/east/", { cookie })).toBe(200);
  expect(await statusOf(app, "GET", "/clusters/west/", { cookie: cookie.replace("east", "west") })).toBe(401);
});

test("a hold is made, replaced, listed and released by its key, whatever that holds", async () => {
  const rig = aRig();
  const key = "../launch day/été?";
  const path = `/holds/${encodeURIComponent(key)}`;
  await rig.send("PUT", path, { pool: "gpu", nodes: 3 });
  const expiresAtMs = rig.clock.now() + 2 * HOUR_MS;
  expect((await rig.send("PUT", path, { ...RUNNER, pods: 5, duration: "2h" })).body).toEqual({
    key,
    outcome: "held",
    expiresAtMs,
  });
  expect((await rig.send("GET", "/clusters/default/holds")).body.holds).toMatchObject([
    { source: "api", key, pods: 5, inForce: true },
  ]);
  expect(await rig.holds()).toMatchObject([
    {
      kind: "pods",
      count: 5,
      expiresAtMs,
      pod: { shape: { namespace: "ci", requests: { cpu: 2000 } } },
      consumers: [{ key: "app", operator: "In", values: ["runner"] }],
    },
  ]);

  expect((await rig.send("DELETE", path)).body.outcome).toBe("released");
  expect((await rig.send("DELETE", path)).body.outcome).toBe("unknown");
  expect(await rig.holds()).toEqual([]);
  expect((await rig.send("PUT", path, RUNNER)).body.outcome).toBe("held");
});

test("a body saved with a byte-order mark and Windows line ends is read like any other", async () => {
  const rig = aRig();
  await rig.send("PUT", "/holds/a", '\uFEFF{\r\n"pool": "gpu",\r\n"nodes": "3"\r\n}\r\n');
  expect(await rig.holds()).toMatchObject([{ pool: "gpu", count: 3 }]);
});

test.each([
  ["{", 400, "not JSON"],
  [{ pool: "a", node: 1 }, 400, '"node"'],
  [{ pool: "a", nodes: -1 }, 400, "nodes: expected 1 or more"],
  [{ pods: 1, pod: { requests: { cpu: "lots" } } }, 400, 'pod.requests.cpu: "lots" is not a quantity'],
  [{ pool: "a", nodes: 51 }, 422, "maxNodes (50)"],
  [{ pool: "a", nodes: 1, duration: "25h" }, 422, "maxDuration (24h)"],
  [{ pods: 1, pod: { requests: { cpu: 1 }, labels: { a: "x".repeat(20_000) } } }, 400, "too large"],
  [" ".repeat(2 ** 20 + 1), 413, "1 MiB"],
])("bad request %# is refused with its cause, without a call to the cluster", async (body, status, cause) => {
  const rig = aRig();
  expect(await rig.send("PUT", "/holds/a", body)).toEqual({ status, body: { error: expect.stringContaining(cause) } });
  expect(rig.calls).toEqual([]);
});

test("the OpenAPI document names every route of the API, with the fields that the server reads", async () => {
  const rig = aRig();
  const { body } = await rig.send("GET", "/openapi.json", undefined, {});
  const served = rig.app.routes
    .map(({ path }) => path.replace(/:(\w+)/, "{$1}"))
    .filter((path) => /^\/(?!clusters|openapi)\w/.test(path));
  expect(new Set(Object.keys(body.paths))).toEqual(new Set(served));
  const { properties } = body.paths["/holds/{key}"].put.requestBody.content["application/json"].schema;
  expect(Object.keys(properties)).toEqual(["pool", "nodes", "pods", "pod", "consumers", "duration"]);
});
