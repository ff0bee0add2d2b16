import { expect, test } from "vitest";
import type { OvhCloudOptions } from "../../../lib/simulation/ovhcloud/cloud.ts";
import { json } from "../../../lib/simulation/ovhcloud/wire.ts";
import { valueOf } from "../bench.ts";
import { aBench, B3_8, VARIANTS } from "./subject.ts";

const CONFLICT = { failure: { kind: "conflict" } };

function anOffer(options: OvhCloudOptions = {}, newPools: object = {}) {
  const made = aBench(options, { newPools: { flavors: ["b3-16"], max: 4, ...newPools } });
  const offered = async () => (await made.list()).pools.find(({ origin }) => origin === "offered")!;
  const deletePool = ({ id }: { id: string }) =>
    made.bench.call((provider, deadlineMs) => provider.deletePool!(id, deadlineMs));
  return { ...made, offered, deletePool };
}

test("no pool is offered unless configured", async () => {
  expect((await aBench().list()).pools).toEqual([]);
});

test.each(VARIANTS)("with %s, an offer is created under its id, emptied and deleted", async (_, options) => {
  const { bench, cloud, list, offered, deletePool } = anOffer(options);
  const offer = await offered();
  expect(offer).toMatchObject({ name: "spillway-b3-16", optedIn: true, target: 0, bounds: { min: 0, max: 4 } });

  valueOf(await bench.grow(offer, 0, 2));
  await bench.settle();
  const { id, template, definition, bounds } = offer;
  const { pools } = await list(bench.coldProvider());
  expect(pools).toMatchObject([{ id, template, definition, bounds, origin: "created", optedIn: true, target: 2 }]);
  expect(await deletePool(offer)).toMatchObject(CONFLICT);

  await bench.removeAll(cloud.pools[0]!, pools[0]!.instances);
  valueOf(await deletePool(offer));
  await bench.settle();

  expect(cloud.pools).toEqual([]);
  expect(await offered()).toMatchObject({ id });
  expect((await deletePool(offer)).ok).toBe(true);
});

test.each(VARIANTS)("with %s, a lost reply and overlapping repeats create one pool", async (_, options) => {
  const { bench, cloud, offered } = anOffer(options);
  const offer = await offered();
  const change = { from: 0, to: 2, token: "once" };
  bench.loseReplyToNextResize();

  const results = await bench.call((provider, deadlineMs) =>
    Promise.all([provider, provider].map((one) => one.grow(offer.id, change, deadlineMs))),
  );
  valueOf(await bench.patiently(() => bench.grow(offer, 0, 2)));
  await bench.settle();

  expect(results).toContainEqual({ ok: false, failure: expect.objectContaining({ kind: "outcome-unknown" }) });
  expect(cloud.pools.map(({ machines }) => machines.length)).toEqual([2]);
});

test("a name that is taken means look again, whichever status says so", async () => {
  const { bench, tap, offered } = anOffer();
  const offer = await offered();
  tap.answer = ({ method }) => (method === "POST" ? json({ message: "Name already exists" }, 400) : undefined);

  expect(await bench.grow(offer, 0, 1)).toMatchObject(CONFLICT);
});

test("nothing is created past max or past the quota", async () => {
  const { bench, cloud, offered } = anOffer();
  cloud.project.quota.cores = 8;

  expect(await bench.grow(await offered(), 0, 5)).toMatchObject(CONFLICT);
  expect(await bench.grow(await offered(), 0, 3)).toMatchObject({ failure: { kind: "quota" } });
  expect(cloud.pools).toEqual([]);
});

test("a new pool copies the zone, template and floating IPs of the named pool, and not its billing", async () => {
  const options = { region: "EU-WEST-PAR", auth: "application-key" } as const;
  const { bench, cloud, offered } = anOffer(options, { copyFrom: "ci" });
  const taints = [{ key: "ci", value: "", effect: "NoSchedule" }];
  const source = cloud.addPool({ name: "ci", ...B3_8, zone: 3, labels: { role: "ci" }, taints });
  Object.assign(source.options, { attachFloatingIps: { enabled: true }, monthlyBilled: true, autoscale: true });
  source.options.template.metadata.annotations.owner = "équipe 🚀";

  valueOf(await bench.grow(await offered(), 0, 1));

  expect(cloud.pools[1]!.options).toMatchObject({
    availabilityZones: ["eu-west-par-c"],
    attachFloatingIps: { enabled: true },
    monthlyBilled: false,
    autoscale: false,
    template: { metadata: { labels: { role: "ci" }, annotations: { owner: "équipe 🚀" } }, spec: { taints } },
  });
});

test.each([
  [{ copyFrom: "typo" }, "no such pool"],
  [{}, "needs a zone"],
])("an offer with %j that cannot be created says why", async (newPools, detail) => {
  const { bench, offered } = anOffer({ region: "EU-WEST-PAR" }, newPools);
  bench.addPool({ name: "web" });

  expect((await offered()).barred).toEqual({ reason: "misconfigured", detail: expect.stringContaining(detail) });
});

test("a user's pool is never taken for ours, by its name or by a copied mark", async () => {
  const { bench, cloud, tap, list, offered, deletePool } = anOffer();
  const offer = await offered();
  const namesake = bench.addPool({ name: offer.name });
  const copy = cloud.addPool({ name: "copy", ...B3_8 });
  copy.options.template.metadata.annotations["spillway.dev/created-pool"] = offer.id;

  expect((await list()).pools.map(({ origin }) => origin)).toEqual(["user", "user", "offered"]);
  expect(await bench.grow(offer, 0, 1)).toMatchObject(CONFLICT);
  for (const pool of [namesake, copy, offer]) await deletePool(pool);

  expect(tap.writes).toEqual([]);
});

test("a created pool stays ours after its flavor is dropped from the config", async () => {
  const { bench, config, list, offered } = anOffer();
  const offer = await offered();
  valueOf(await bench.grow(offer, 0, 1));

  delete config.newPools;

  expect((await list(bench.coldProvider())).pools).toMatchObject([
    { id: offer.id, origin: "created", optedIn: true, bounds: { max: 4 } },
  ]);
});
