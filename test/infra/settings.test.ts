import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { nodePlatform } from "../../functions/node/platform.ts";
import { divideSettings } from "../../infra/settings.ts";

const [cloudKey, reconcileKey, ownKey] = Array.from({ length: 3 }, () =>
  generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
);
const user = (name) => `ocid1.user.oc1..${name}`;
const account = { tenancy: "ocid1.tenancy.oc1..a", fingerprint: "aa:bb", region: "us-ashburn-1" };
const server = "https://127.0.0.1:9";

function divide(config, env) {
  return divideSettings([{ file: "f.yaml", text: JSON.stringify(config) }], nodePlatform({ machine: false, env }));
}

function divideOke(env) {
  const oke = { ...account, clusterId: "ocid1.cluster.oc1.iad.x", user: "${OKE_USER}", privateKey: "${OKE_KEY}" };
  const cloud = {
    ...account,
    type: "oci",
    compartmentId: "c",
    endpoint: server,
    user: user("cloud"),
    privateKey: cloudKey,
  };
  return divide(
    { cluster: { server, oke }, providers: [cloud] },
    {
      OKE_USER: user("own"),
      OKE_KEY: ownKey,
      OKE_USER_RECONCILE: user("reconcile"),
      OKE_KEY_RECONCILE: reconcileKey,
      ...env,
    },
  );
}

test.each(["listen", "webhook"])(
  "%s gets an OKE key only if neither it nor its user can change pools",
  async (role) => {
    const [{ values }] = (await divideOke({}))[role].values();
    expect(values).toEqual({ OKE_USER: user("own"), OKE_KEY: ownKey });
    for (const [name, value] of [
      ["USER", user("cloud")],
      ["USER", user("reconcile")],
      ["KEY", cloudKey.trim()],
      ["KEY", reconcileKey.replaceAll("\n", "\r\n")],
    ]) {
      await expect(divideOke({ [`OKE_${name}_${role.toUpperCase()}`]: value })).rejects.toThrow(
        `would give ${role} the OCI user or key`,
      );
    }
  },
);

test("the webhook does not get the token of a management cluster", async () => {
  const providers = [{ type: "cluster-api", namespace: "default", management: { server, token: "manager" } }];
  const config = { cluster: { server, token: "${TOKEN}" }, providers };
  await expect(divide(config, { TOKEN: "own", TOKEN_WEBHOOK: "manager\n" })).rejects.toThrow("as reconcile does");
});
