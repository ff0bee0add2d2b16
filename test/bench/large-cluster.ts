import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { deliver } from "../../lib/simulation/network.ts";
import { World } from "../../lib/simulation/world.ts";
import { serveOnLoopback } from "../runtimes/loopback.ts";

const POOLS = 10;
const PODS_PER_NODE = 30;
const PENDING = 100;

/** The API server lists every field that each manager owns, which is a good part of a real object's size. */
function fieldsOf(value: unknown): object {
  if (typeof value !== "object" || value === null) return {};
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [`f:${key}`, fieldsOf(inner)]));
}

function podText() {
  const pod = parse(readFileSync(new URL("dump-pod.yaml", import.meta.url), "utf8"));
  pod.metadata.managedFields = ["spec", "status"].map((part) => ({
    manager: part,
    operation: "Update",
    fieldsType: "FieldsV1",
    fieldsV1: fieldsOf({ [part]: pod[part] }),
  }));
  return JSON.stringify(pod)
    .replaceAll("5d8f7c9b6", "APP")
    .replace("3f1f0c1f6a11", "APP")
    .replaceAll('"cpu":"100m"', '"cpu":"CPU"');
}

/**
 * A simulated cluster on loopback whose pods are made as they are asked for: workloads of 30 pods in four sizes, nodes
 * about 70% full, and 100 pods that need a pool which is empty.
 */
export async function serveLargeCluster(nodes: number) {
  const world = new World({ scheduled: false, startMs: Date.now() });
  for (let pool = 0; pool < POOLS; pool++)
    world.addPool(`pool-${pool}`, { cpu: 8, size: nodes / POOLS, max: nodes, zone: 1 + (pool % 3) });
  const large = world.addPool("large", { cpu: 32, labels: { size: "large" } });
  world.addWorkload("batch", { replicas: PENDING, cpu: 8, nodeSelector: { size: "large" } });
  const names = world.nodes().map(({ metadata }) => metadata.name);
  const images = Array.from({ length: 30 }, (_, index) => ({
    names: [`example.com/image-${index}@sha256:${"0".repeat(64)}`],
    sizeBytes: 1e8,
  }));
  for (const name of names) world.cluster.patch("Node", name, { status: { images } });
  await world.runFor(1000);

  const template = podText();
  const podAt = (index: number) => {
    const app = Math.floor(index / PODS_PER_NODE);
    const node = names[index % nodes] ?? "";
    return template
      .replaceAll("NAME", `p${index}`)
      .replace("NODE", node)
      .replaceAll("APP", `app${app}`)
      .replaceAll("CPU", `${[50, 100, 200, 400][app % 4]}m`);
  };
  function podPage({ searchParams }: URL, pending: () => object[]) {
    const node = /spec\.nodeName=([^,]*)/.exec(searchParams.get("fieldSelector") ?? "")?.[1];
    const from = Number(searchParams.get("continue") ?? 0);
    const to = Math.min(from + Number(searchParams.get("limit")), nodes * PODS_PER_NODE);
    const indexes = node
      ? Array.from({ length: PODS_PER_NODE }, (_, turn) => names.indexOf(node) + turn * nodes)
      : Array.from({ length: to - from }, (_, index) => from + index);
    const items = [...indexes.map(podAt), ...(node || from > 0 ? [] : pending().map((pod) => JSON.stringify(pod)))];
    const next = node || to === nodes * PODS_PER_NODE ? "" : `${to}`;
    return { status: 200, body: `{"metadata":{"continue":"${next}"},"items":[${items.join()}]}` };
  }

  let isDraining = false;
  const server = await serveOnLoopback(({ method, url, headers, body }) => {
    isDraining ||= method === "PATCH" && url.pathname.startsWith("/api/v1/nodes/");
    const isBoundPods =
      url.pathname === "/api/v1/pods" && !/spec\.nodeName=(,|$)/.test(url.searchParams.get("fieldSelector") ?? "");
    if (isBoundPods) return podPage(url, () => world.cluster.list("Pod"));
    const reply = deliver(world.wire.servers, world.clock, url.href.replace(url.origin, world.cluster.origin), {
      method,
      headers,
      body,
    });
    return { ...reply, headers: { ...reply.headers, date: new Date().toUTCString() } };
  });
  return {
    config: {
      cluster: { server: server.origin, token: world.cluster.token },
      providers: world.config.providers,
      // No wait, so that the first scan also chooses and starts drains.
      scaleDown: { unneededTime: "0s" },
    },
    podBytes: podAt(0).length,
    hasGrown: () => large.target > 0,
    isDraining: () => isDraining,
    largestSavedBytes: () => Math.max(...world.cluster.list("ConfigMap").map((saved) => JSON.stringify(saved).length)),
    close: server.close,
  };
}
