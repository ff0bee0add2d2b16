import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { valueOf } from "../bench.ts";
import published from "./fixtures/schema.json" with { type: "json" };
import { aBench, VARIANTS } from "./subject.ts";

const calls: Record<string, { action?: string; body?: string; reply: string }> = published.calls;
const models: Record<string, string[] | Record<string, string>> = published.models;

const isText = (value: unknown) => typeof value === "string";
const PRIMITIVES: Record<string, (value: any) => boolean> = {
  string: isText,
  uuid: isText,
  long: Number.isInteger,
  double: Number.isFinite,
  boolean: (value) => typeof value === "boolean",
  datetime: (value) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(value),
  void: (value) => value === null,
  "map[string]string": (value) => typeof value === "object" && Object.values(value).every(isText),
};

/** A reply has every field that cannot be null; a request needs only the required ones. */
function faultsOf(value: any, type: string, isReply: boolean, at = type): string[] {
  if (type.endsWith("?")) return value === null ? [] : faultsOf(value, type.slice(0, -1), isReply, at);
  if (type.endsWith("[]")) return value.flatMap((item: unknown) => faultsOf(item, type.slice(0, -2), isReply, at));
  const model = models[type];
  if (!model || Array.isArray(model)) {
    return (model ? model.includes(value) : PRIMITIVES[type]!(value)) ? [] : [`${at} is not a ${type}`];
  }
  const unknown = Object.keys(value).filter((key) => !model[key] && !model[`${key}!`]);
  const faults = Object.entries(model).flatMap(([field, fieldType]) => {
    const key = field.replace("!", "");
    if (key in value) return faultsOf(value[key], fieldType, isReply, `${at}.${key}`);
    return field !== key || (isReply && !fieldType.endsWith("?")) ? [`${at}.${key} is missing`] : [];
  });
  return [...faults, ...unknown.map((key) => `${at}.${key} is unknown`)];
}

/** Makes every call that the provider has, and pairs each with its published description. */
async function everyCall(options: Parameters<typeof aBench>[0]) {
  const newPools = { flavors: ["l4-90"], copyFrom: "web" };
  const { bench, cloud, tap, list } = aBench({ region: "EU-WEST-PAR", ...options }, { newPools });
  const web = bench.addPool({ name: "web", size: 2, taints: [{ key: "a", effect: "NoSchedule" }] }, { stock: 3 });
  const [seen, offer] = (await list()).pools;
  await bench.removeAll(web, [seen!.instances[0]!], { replace: true });
  await bench.growUntilFailure(web, 2, 5);
  await bench.giveBackAll(web);
  valueOf(await bench.grow(offer!, 0, 1));
  await bench.settle();
  await bench.removeAll(cloud.pools[1]!, (await bench.read(offer!)).instances);
  valueOf(await bench.call((provider, deadlineMs) => provider.deletePool!(offer!.id, deadlineMs)));
  await bench.call((provider, deadlineMs) => provider.diagnose(deadlineMs));

  const api = tap.exchanges.filter(({ url, reply }) => /^\/1.0\/(cloud|auth)/.test(url.pathname) && reply.status < 300);
  return api.map((exchange) => {
    const made = `${exchange.method} ${exchange.url.pathname.slice("/1.0".length)}`;
    const name = Object.keys(calls).find((call) => new RegExp(`^${call.replace(/\{\w+\}/g, "[^/]+")}$`).test(made));
    return { exchange, call: calls[name!]! };
  });
}

test.each(VARIANTS)("with %s, requests and replies have the published fields and types", async (_, options) => {
  const faults = (await everyCall(options)).flatMap(({ exchange, call }) => [
    ...faultsOf(JSON.parse(exchange.reply.body ?? "null"), call.reply, true),
    ...(call.body ? faultsOf(JSON.parse(exchange.body), call.body, false) : []),
  ]);

  expect(faults).toEqual([]);
});

test("the comparison notices a wrong type, a missing field and an unknown one", () => {
  expect(faultsOf({ effect: "Sometimes", key: "a", colour: "red" }, "cloud.kube.Taint", false)).toHaveLength(3);
});

test("the documented IAM policy has exactly the actions that the provider's calls need", async () => {
  const manual = readFileSync(new URL("../../../docs/ovhcloud.md", import.meta.url), "utf8");

  const needed = (await everyCall({ removeWithoutShrink: "ignored" })).flatMap(({ call }) => call.action ?? []);

  expect(new Set(manual.match(/publicCloudProject:apiovh:[\w/]+/g))).toEqual(new Set(needed));
});
