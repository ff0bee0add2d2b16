import { expect, test } from "vitest";
import * as z from "zod";
import { connectKubernetes } from "../../lib/kubernetes/connect.ts";
import { FORMAT_VERSION, NewerStateError, Store } from "../../lib/kubernetes/store.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";
import { KubernetesApi } from "../../lib/simulation/kubernetes/api.ts";
import { simulatedFetch, simulatedPlatform } from "../../lib/simulation/network.ts";

async function setUp(data?) {
  const clock = new VirtualClock();
  const api = new KubernetesApi(clock);
  if (data) api.create({ kind: "ConfigMap", metadata: { name: "saved", namespace: "default" }, data });
  const platform = simulatedPlatform(simulatedFetch([api], clock), clock);
  const kube = await connectKubernetes({ server: api.origin, token: api.token }, platform, "");
  const store = new Store(kube, "default", "saved", z.object({ size: z.number() }));
  return {
    api,
    read: () => clock.finish(store.read(clock.now() + 5000)),
    write: (size, version) => clock.finish(store.write({ size }, version, clock.now() + 5000)),
  };
}

test("what was written is read back with its version", async () => {
  const { read, write } = await setUp();
  expect(await read()).toEqual({});
  const version = await write(1, undefined);
  expect(await read()).toEqual({ value: { size: 1 }, version });
});

test("of two writers that read the same thing, only the first succeeds", async () => {
  const { read, write } = await setUp();
  const version = await write(1, undefined);
  expect(await write(2, undefined)).toBeUndefined();
  expect(await write(3, version)).toBeDefined();
  expect(await write(4, version)).toBeUndefined();
  expect((await read()).value).toEqual({ size: 3 });
});

test("a writer that read state which has since been deleted does not bring it back", async () => {
  const { api, read, write } = await setUp();
  const version = await write(1, undefined);
  api.remove("ConfigMap", "default/saved");
  expect(await write(2, version)).toBeUndefined();
  expect(await read()).toEqual({});
});

test("state in a newer format is refused, even if it would parse", async () => {
  const { read } = await setUp({ format: `${FORMAT_VERSION + 1}`, json: '{"size":1}' });
  await expect(read()).rejects.toThrow(NewerStateError);
  await expect(read()).rejects.toThrow(/default\/saved has format .* Upgrade Spillway/);
});

test.each(["{", '{"size":"one"}'])("the damaged state %s is reported, and can be replaced", async (json) => {
  const { read, write } = await setUp({ format: "1", json });
  const { value, version, damage } = await read();
  expect([value, typeof damage]).toEqual([undefined, "string"]);
  await write(1, version);
  expect((await read()).value).toEqual({ size: 1 });
});

test("a missing right is an error, not missing state or a lost race", async () => {
  const { api, read, write } = await setUp();
  api.allows = () => false;
  await expect(read()).rejects.toMatchObject({ status: 403 });
  await expect(write(1, undefined)).rejects.toMatchObject({ status: 403 });
});
