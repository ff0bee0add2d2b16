import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { MINUTE_MS } from "../../../lib/model/duration.ts";
import { okeTokenSource } from "../../../lib/providers/oci/oke-token.ts";
import { simulatedFetch, simulatedPlatform } from "../../../lib/simulation/network.ts";
import { PRIVATE_KEY } from "../../../lib/simulation/oci/identity.ts";
import { OciBench } from "./subject.ts";

const passphrase = "a #b;c";
const pem = (type: "pkcs1" | "pkcs8", encrypted = false) =>
  createPrivateKey(PRIVATE_KEY)
    .export({ type, format: "pem", ...(encrypted && { cipher: "aes-128-cbc", passphrase }) })
    .toString();

function aPlatform(bench: OciBench, files: Record<string, string> = {}) {
  const machine = {
    resolve: (path: string, from = "") => posix.resolve("/", posix.dirname(from), path.replace("~", "/home")),
    readText: async (path: string) => files[path] ?? Promise.reject(new Error("no such file")),
    run: () => Promise.reject(new Error("no programs")),
  };
  return simulatedPlatform(simulatedFetch([], bench.site.clock), bench.site.clock, { machine });
}

test.each([
  ["PKCS#1", { privateKey: pem("pkcs1") }],
  ["PKCS#1 with a passphrase", { privateKey: pem("pkcs1", true), passphrase }],
  ["PKCS#8 with a passphrase", { privateKey: pem("pkcs8", true), passphrase }],
  ["the console's form", { privateKey: `${pem("pkcs8")}OCI_API_KEY` }],
  ["one line", { privateKey: pem("pkcs8").replaceAll("\n", "\\n") }],
])("a key in %s signs requests that OCI accepts", async (_, config) => {
  const bench = new OciBench({}, config);

  expect((await bench.read(bench.addPool({ name: "web" }))).name).toBe("web");
});

test.each([
  [{ privateKey: pem("pkcs8", true), passphrase: "wrong" }, "passphrase"],
  [{ privateKey: pem("pkcs1", true), passphrase: "wrong" }, "passphrase"],
  [{ privateKey: pem("pkcs8", true) }, "passphrase"],
  [{ privateKey: "not a key" }, "PEM text"],
  [
    {
      privateKey: generateKeyPairSync("rsa", { modulusLength: 512 }).privateKey.export({
        type: "pkcs8",
        format: "pem",
      }),
    },
    "401",
  ],
  [{ configFile: "config" }, "inline"],
  [{ tenancy: "ocid1.tenancy.oc999..a" }, "realmDomain"],
])("bad credentials are denied with advice (%#)", async (config, advice) => {
  const result = await new OciBench({}, config).call((provider, deadlineMs) => provider.listPools(deadlineMs));

  expect(result).toMatchObject({ failure: { kind: "denied", message: expect.stringContaining(advice) } });
  expect(JSON.stringify(result)).not.toContain("PRIVATE KEY");
});

test.each([
  ["us-ashburn-1", "oc1", "oraclecloud.com", {}],
  ["us-ashburn-1", "oc1", "oraclecloud.com", { region: "IAD" }],
  ["eu-frankfurt-2", "oc19", "oraclecloud.eu", {}],
  ["xx-new-1", "oc999", "example.test", { realmDomain: "example.test" }],
])("each service has its own host in %s of %s", async (region, id, domain, config) => {
  const bench = new OciBench({ region, realm: { id, domain } }, config);
  bench.addPool({ name: "web" });

  await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));

  expect(new Set(bench.subject.requests.map(({ url }) => url.host))).toEqual(
    new Set([
      `iaas.${region}.${domain}`,
      ...["containerengine", "limits", "autoscaling"].map((name) => `${name}.${region}.oci.${domain}`),
    ]),
  );
});

test("a config file saved on Windows, with a profile that inherits, gives a token that OKE accepts", async () => {
  const bench = new OciBench();
  const { tenancy, user, fingerprint, region } = bench.cloud.credentials();
  const lines = [
    "\uFEFF[DEFAULT]",
    `tenancy = ${tenancy}`,
    "user=other",
    `region=${region}`,
    "; a comment",
    "[prod.eu]",
    `user=${user}`,
  ];
  lines.push(`fingerprint=${fingerprint}`, "key_file=key.pem # beside this file", `pass_phrase=${passphrase}`);
  const files = {
    "/home/.oci/config": lines.join("\r\n"),
    "/home/.oci/key.pem": pem("pkcs1", true).replaceAll("\n", "\r\n"),
  };
  const token = (profile: string) =>
    okeTokenSource({ profile }, bench.cloud.tenancy.clusterId, aPlatform(bench, files), "f")(false);

  const minted = await token("prod.eu");

  expect(() => bench.cloud.checkKubernetesToken(minted)).not.toThrow();
  await expect(token("prod")).rejects.toThrow("DEFAULT, prod.eu");
});

test("an OKE token is signed over date, and renewed before it expires", async () => {
  const bench = new OciBench();
  const source = okeTokenSource(bench.cloud.credentials(), bench.cloud.tenancy.clusterId, aPlatform(bench), "f");
  const first = await source(false);
  expect(new URL(Buffer.from(first, "base64url").toString()).searchParams.get("authorization")).toContain(
    'headers="date (request-target) host"',
  );

  await bench.site.clock.run(3 * MINUTE_MS);
  expect(await source(false)).toBe(first);
  await bench.site.clock.run(3 * MINUTE_MS);
  const second = await source(false);

  expect(() => bench.cloud.checkKubernetesToken(first)).toThrow("authentication");
  expect(() => bench.cloud.checkKubernetesToken(second)).not.toThrow();
});
