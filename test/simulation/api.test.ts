import { describe, expect, test } from "vitest";
import { KubeClient } from "../../lib/kubernetes/client.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";
import { KubernetesApi } from "../../lib/simulation/kubernetes/api.ts";
import { podManifest } from "../../lib/simulation/kubernetes/manifests.ts";
import { deliver, simulatedFetch, simulatedPlatform } from "../../lib/simulation/network.ts";

const PODS = "/api/v1/namespaces/default/pods";
const MAPS = "/api/v1/namespaces/default/configmaps";

function anApi() {
  const clock = new VirtualClock();
  const api = new KubernetesApi(clock);
  const headers = { authorization: `Bearer ${api.token}`, "content-type": "application/merge-patch+json" };
  const send = (method, path, body?) =>
    deliver([api], clock, api.origin + path, { method, headers, body: JSON.stringify(body) });
  const call = (method, path, body?) => {
    const reply = send(method, path, body);
    return { status: reply.status, body: JSON.parse(reply.body!) };
  };
  const names = (path) => call("GET", path).body.items.map(({ metadata }) => metadata.name);
  const watch = async (query, meanwhile = () => {}) => {
    const stream = send("GET", `${PODS}?watch=true&timeoutSeconds=5&${query}`).stream!(new AbortController().signal);
    const read = async () => {
      let text = "";
      for await (const chunk of stream) text += Buffer.from(chunk).toString();
      return text.trim().split("\n");
    };
    clock.after(1000, meanwhile);
    return (await clock.finish(read())).map((line) => JSON.parse(line));
  };
  return { api, clock, headers, call, names, watch };
}

describe("writes", () => {
  test("a stale resourceVersion, a taken name, a missing namespace and an oversized ConfigMap are refused", () => {
    const { call } = anApi();
    const { body: first } = call("POST", MAPS, { metadata: { name: "a" }, data: { n: "1" } });

    expect(call("PUT", `${MAPS}/a`, { ...first, data: { n: "2" } }).status).toBe(200);
    expect(call("PUT", `${MAPS}/a`, { ...first, data: { n: "3" } }).status).toBe(409);
    expect(call("PATCH", `${MAPS}/a`, { metadata: first.metadata, data: { n: "3" } }).status).toBe(409);
    expect(call("DELETE", `${MAPS}/a`, { preconditions: first.metadata }).status).toBe(409);
    expect(call("POST", MAPS, { metadata: { name: "a" } }).body.reason).toBe("AlreadyExists");
    expect(call("POST", "/api/v1/namespaces/none/configmaps", { metadata: { name: "a" } }).status).toBe(404);
    expect(call("PATCH", `${MAPS}/a`, { data: { n: "x".repeat(2 ** 20 + 1) } }).status).toBe(422);
    expect(call("GET", `${MAPS}/a`).body.data).toEqual({ n: "2" });
  });

  test("a merge patch removes with null, and one that changes nothing keeps the version", () => {
    const { call } = anApi();
    call("POST", MAPS, { metadata: { name: "a" }, data: { keep: "1", drop: "2" } });

    const { body } = call("PATCH", `${MAPS}/a`, { data: { drop: null } });

    expect(body.data).toEqual({ keep: "1" });
    expect(call("PATCH", `${MAPS}/a`, { data: { keep: "1" } }).body).toEqual(body);
  });

  test("status is written only through its subresource", () => {
    const { api, call } = anApi();
    api.create(podManifest("a", {}));
    const change = { spec: { priority: 5 }, status: { phase: "Running" } };

    expect(call("PATCH", `${PODS}/a/status`, change).body.spec.priority).toBeUndefined();
    expect(call("PATCH", `${PODS}/a`, { status: { phase: "Failed" } }).body.status.phase).toBe("Running");
  });

  test("a defined kind is discovered, and its scale leaves out zero", () => {
    const { api, call } = anApi();
    api.defineKind({ group: "x.io", version: "v2", kind: "Set", plural: "sets", namespaced: true, scale: true });
    api.create({ kind: "Set", metadata: { name: "a" }, spec: { replicas: 2 } });

    const { body } = call("PATCH", "/apis/x.io/v2/namespaces/default/sets/a/scale", { spec: { replicas: 0 } });

    expect(body.spec).toEqual({});
    expect(api.get("Set", "default/a")).toMatchObject({ spec: { replicas: 0 }, metadata: { generation: 2 } });
    expect(call("GET", "/apis/x.io").body.preferredVersion.version).toBe("v2");
    expect(call("GET", "/apis/x.io/v2").body.resources.map(({ name }) => name)).toEqual(["sets", "sets/scale"]);
  });

  test("a deleted pod waits for its kubelet, and any object for its finalizers", () => {
    const { api, call, names } = anApi();
    api.create(podManifest("bound", { nodeName: "n" }));
    api.create(podManifest("unbound", {}));
    call("POST", MAPS, { metadata: { name: "a", finalizers: ["x"] } });

    for (const path of [`${PODS}/bound`, `${PODS}/unbound`, `${MAPS}/a`]) call("DELETE", path);

    expect([names(PODS), names(MAPS)]).toEqual([["bound"], ["a"]]);
    call("PATCH", `${MAPS}/a`, { metadata: { finalizers: null } });
    expect(names(MAPS)).toEqual([]);
  });
});

describe("reads", () => {
  test.each([
    ["labelSelector=tier", ["a", "b"]],
    ["labelSelector=!tier", ["c"]],
    ["labelSelector=tier!=web", ["b", "c"]],
    ["labelSelector=tier in (web, db),app=b", ["b"]],
    ["fieldSelector=spec.nodeName=", ["b", "c"]],
    ["fieldSelector=spec.nodeName=n,status.phase!=Failed", ["a"]],
    ["fieldSelector=spec.nodeName!=", ["a"]],
  ])("%s selects %j", (query, expected) => {
    const { api, names } = anApi();
    api.create(podManifest("a", { labels: { tier: "web" }, nodeName: "n" }));
    api.create(podManifest("b", { labels: { tier: "db" } }));
    api.create(podManifest("c", {}));

    expect(names(`/api/v1/pods?${query}`)).toEqual(expected);
  });

  test("later pages show the moment of the first, until their token expires", async () => {
    const { api, clock, call, names } = anApi();
    for (const name of ["a", "b", "c"]) api.create(podManifest(name, {}));
    const rest = `${PODS}?limit=2&continue=${call("GET", `${PODS}?limit=2`).body.metadata.continue}`;
    api.remove("Pod", "default/c");

    expect(names(rest)).toEqual(["c"]);
    await clock.run(6 * 60_000);
    expect(call("GET", rest).status).toBe(410);
  });

  test("the real client needs the token and the right, and can ask which rights it has", async () => {
    const { api, clock, headers, call } = anApi();
    const fetch = simulatedFetch([api], clock);
    const list = (sent) => {
      const connection = { server: api.origin, authorize: async () => ({ fetch, headers: sent }) };
      return clock.finish(new KubeClient(simulatedPlatform(fetch, clock), connection).get(PODS, Infinity));
    };
    const review = (resource) =>
      call("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", {
        spec: { resourceAttributes: { verb: "list", resource } },
      }).body.status.allowed;
    api.allows = ({ resource }) => resource !== "pods";

    await expect(list({})).rejects.toMatchObject({ status: 401 });
    await expect(list(headers)).rejects.toMatchObject({ status: 403 });
    expect([review("pods"), review("nodes")]).toEqual([false, true]);
  });

  test("a watch resumes from a version, sees a pod leave its selection, and ends with a bookmark", async () => {
    const { api, watch } = anApi();
    const from = api.create(podManifest("old", {})).metadata.resourceVersion;
    api.create(podManifest("new", {}));

    const events = await watch(`resourceVersion=${from}&fieldSelector=spec.nodeName=&allowWatchBookmarks=true`, () =>
      api.patch("Pod", "default/old", { spec: { nodeName: "n" } }),
    );

    expect(events.map(({ type, object }) => [type, object.metadata.name])).toEqual([
      ["ADDED", "new"],
      ["DELETED", "old"],
      ["BOOKMARK", undefined],
    ]);
  });

  test("a watch from a forgotten version is told that it is gone", async () => {
    const { api, watch } = anApi();
    api.restart();

    expect(await watch("resourceVersion=1")).toMatchObject([{ type: "ERROR", object: { code: 410 } }]);
  });
});
