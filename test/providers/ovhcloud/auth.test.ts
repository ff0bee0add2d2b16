import { describe, expect, test } from "vitest";
import { parseConfig } from "../../../lib/config/load.ts";
import { ovhcloudSchema } from "../../../lib/config/providers/ovhcloud.ts";
import { HOUR_MS, MINUTE_MS } from "../../../lib/model/duration.ts";
import { authenticator } from "../../../lib/providers/ovhcloud/auth.ts";
import { endpointsOf } from "../../../lib/providers/ovhcloud/endpoints.ts";
import { VirtualClock } from "../../../lib/simulation/clock.ts";
import { simulatedFetch, simulatedPlatform } from "../../../lib/simulation/network.ts";
import { SWITCHES } from "../../../lib/simulation/ovhcloud/cloud.ts";
import { CREDENTIALS } from "../../../lib/simulation/ovhcloud/identity.ts";
import { json } from "../../../lib/simulation/ovhcloud/wire.ts";
import { valueOf } from "../bench.ts";
import { aBench } from "./subject.ts";

const BASE = "https://eu.api.ovh.com/1.0/cloud/project/p1/kube/k1";
const APPLICATION_CREDENTIAL = "openstack-application-credential";

test.each([
  ["GET", `${BASE}/nodepool`, undefined, "$1$71c451ca19e067693708fdfa14db742bc874dbb4"],
  ["PUT", `${BASE}/nodepool/n1`, '{"desiredNodes":3}', "$1$23848c0b31783a972588359180739753f278559d"],
])("a %s is signed with the known signature, on OVHcloud's clock", async (method, url, body, signature) => {
  const clock = new VirtualClock();
  const timeServer = { serves: () => true, handle: () => json(1_700_000_000) };
  const platform = simulatedPlatform(simulatedFetch([timeServer], clock), clock);
  const auth = {
    method: "application-key",
    applicationKey: "test-key",
    applicationSecret: "test-secret",
    consumerKey: "test-consumer",
  };
  const config = ovhcloudSchema.parse({ type: "ovhcloud", projectId: "p1", clusterId: "k1", auth });

  const sign = authenticator(config, endpointsOf(config), platform);
  const { headers } = await clock.finish(sign({ method, url, body }, Infinity));

  expect(headers).toMatchObject({ "X-Ovh-Timestamp": "1700000000", "X-Ovh-Signature": signature });
});

describe.each(SWITCHES.auth)("signing in with %s", (auth) => {
  test.each(["eu", "ca", "us"] as const)("works at ovh-%s", async (home) => {
    const { bench } = aBench({ auth, home }, { endpoint: `ovh-${home}` });
    const pool = bench.addPool({ name: "web" });

    valueOf(await bench.grow(pool, 0, 1));

    expect(pool.target).toBe(1);
  });

  test("is denied for a wrong secret, which no message repeats", async () => {
    const wrong = Object.entries(CREDENTIALS[auth]).map(([key, value]) => [key, value.replace("secret", "hush")]);
    const { bench, tryList } = aBench({}, { auth: { method: auth, ...Object.fromEntries(wrong) } });

    const listing = await tryList();
    const findings = await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));

    expect(listing).toMatchObject({ failure: { kind: "denied", message: expect.stringContaining("auth values") } });
    expect(findings).toContainEqual(expect.objectContaining({ check: "ovhcloud access", ok: false }));
    expect(JSON.stringify([listing, findings])).not.toContain("hush");
  });

  test("takes values that end in a line break", async () => {
    const saved = Object.entries(CREDENTIALS[auth]).map(([key, value]) => [key, `${value}\r\n`]);

    expect((await aBench({}, { auth: { method: auth, ...Object.fromEntries(saved) } }).tryList()).ok).toBe(true);
  });
});

test.each([
  ["oauth2", "/oauth2/token", HOUR_MS],
  ["openstack-password", "/auth/tokens", 24 * HOUR_MS],
  [APPLICATION_CREDENTIAL, "/auth/tokens", 24 * HOUR_MS],
] as const)("one %s token serves all calls, and is renewed before it expires", async (auth, path, lifeMs) => {
  const { tap, clock, list } = aBench({ auth });

  await list();
  await clock.run(lifeMs - 5 * MINUTE_MS);
  await list();
  expect(tap.to(path)).toHaveLength(1);

  await clock.run(4 * MINUTE_MS);
  await list();
  expect(tap.to(path)).toHaveLength(2);
  expect(tap.exchanges.filter(({ reply }) => reply.status >= 300)).toEqual([]);
});

test("calls that are refused together renew their token once", async () => {
  const { cloud, tap, list } = aBench();
  await list();

  cloud.expireTokens();
  await list();

  expect(tap.to("/oauth2/token")).toHaveLength(2);
});

test("an application credential is sent without a scope or a user, and its token as an OpenStack bearer", async () => {
  const { tap, list } = aBench({ auth: APPLICATION_CREDENTIAL });

  await list();

  const [signIn] = tap.to("/auth/tokens");
  const credential = { id: "simulated-credential", secret: "simulated-credential-secret" };
  expect(JSON.parse(signIn!.body)).toEqual({
    auth: { identity: { methods: ["application_credential"], application_credential: credential } },
  });
  expect(tap.to("/nodepool")[0]!.headers).toMatchObject({
    authorization: `Bearer OpenStack/${signIn!.reply.headers!["x-subject-token"]}`,
    "x-ovh-application": "none",
  });
});

test.each([
  [{ method: APPLICATION_CREDENTIAL, applicationCredentialId: "id" }, /applicationCredentialSecret/],
  [{ clientSecret: "hush" }, /clientId/],
  [{ method: "password" }, /method.*oauth2.*application-key/],
  [{ method: "openstack-password", username: "u", password: "hush", authUrl: "http://example.test" }, /loopback only/],
])("the config error for auth %j names what is wrong", (auth, message) => {
  const text = JSON.stringify({ providers: [{ type: "ovhcloud", projectId: "p", clusterId: "k", auth }] });

  expect(() => parseConfig(text, { file: "spillway.json", env: {} })).toThrow(message);
});

test("a token service's own words are never passed on", async () => {
  const { tap, tryList } = aBench();
  for (const status of [200, 400, 500]) {
    tap.answer = ({ url, body }) => (url.pathname.endsWith("/token") ? { status, body } : undefined);

    const listing = await tryList();

    expect(listing.ok).toBe(false);
    expect(JSON.stringify(listing)).not.toContain(CREDENTIALS.oauth2.clientSecret);
  }
});

test("an American Keystone address selects the American API", async () => {
  const auth = { method: APPLICATION_CREDENTIAL, authUrl: "https://auth.cloud.ovh.us/v3/" };
  const { tap, list } = aBench(
    { home: "us" },
    { endpoint: undefined, auth: { ...auth, ...CREDENTIALS[APPLICATION_CREDENTIAL] } },
  );

  await list();

  expect(tap.to("/nodepool")[0]!.url.host).toBe("api.us.ovhcloud.com");
});

test("a Canadian project unknown in Europe is read from Canada, and written there once", async () => {
  const { bench, tap } = aBench({ auth: "openstack-password", home: "ca" }, { endpoint: "ovh-eu" });
  const pool = bench.addPool({ name: "web" });

  valueOf(await bench.grow(pool, 0, 2));

  expect(pool.target).toBe(2);
  expect(tap.writes.map(({ url }) => url.host)).toEqual(["ca.api.ovh.com"]);
});

test.each([
  ["application-key", "Internal Server Error"],
  ["openstack-password", "Something else broke"],
] as const)("with %s, a 500 saying %j is not repeated in Canada", async (auth, message) => {
  const { tap, tryList } = aBench({ auth }, { endpoint: "ovh-eu" });
  tap.answer = ({ url }) => (url.pathname.includes("/project/") ? json({ message }, 500) : undefined);

  expect(await tryList()).toMatchObject({ failure: { message: expect.stringContaining(message) } });
  expect(tap.exchanges.filter(({ url }) => url.host === "ca.api.ovh.com")).toEqual([]);
});

test("signatures follow a clock that is minutes off and then jumps, and diagnosis reports it", async () => {
  const { bench, cloud, tryList } = aBench({ auth: "application-key", clockAheadMs: 10 * MINUTE_MS });
  expect((await tryList()).ok).toBe(true);

  cloud.project.settings.clockAheadMs = -5 * MINUTE_MS;

  expect((await tryList()).ok).toBe(true);
  expect(await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs))).toContainEqual(
    expect.objectContaining({ check: "ovhcloud clock", ok: false, detail: expect.stringContaining("5m") }),
  );
});
