import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import pLimit from "p-limit";
import type { ControlPlane } from "./control-plane.ts";
import { NAMESPACES, PRIORITIES, type World } from "./fit-world.ts";

export async function createWorlds(plane: ControlPlane, worlds: World[]): Promise<void> {
  for (const [name, labels] of Object.entries(NAMESPACES)) {
    await plane.create({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
  }
  for (const [name, value] of Object.entries(PRIORITIES)) {
    await plane.create({ apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name }, value });
  }
  const sandbox = {
    metadata: { name: "sandbox" },
    handler: "sandbox",
    overhead: { podFixed: { cpu: "250m", memory: "0.1Gi" } },
  };
  await plane.create({ apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", ...sandbox });
  const limit = pLimit(12);
  await Promise.all(worlds.map((world) => limit(createWorld, plane, world)));
}

async function createWorld(plane: ControlPlane, world: World): Promise<void> {
  const pods = [...world.residents, ...world.nominees, ...world.probes, world.forerunner?.pod].filter(Boolean);
  const uids = new Map<object, string>();
  for (const object of [...world.nodes, ...pods, ...world.others]) {
    const { kind, metadata, status } = object;
    const owner = world.owners.get(object);
    if (owner) {
      const { name } = owner.metadata;
      metadata.ownerReferences = [{ apiVersion: "v1", kind: "Pod", name, uid: uids.get(owner), controller: true }];
    }
    uids.set(object, (await plane.create(object)).metadata.uid);
    const scope = metadata.namespace ? `namespaces/${metadata.namespace}/` : "";
    const path = `/api/v1/${scope}${kind.toLowerCase()}s/${metadata.name}`;
    if (status && kind !== "Node") await plane.write("PATCH", `${path}/status`, { status });
    if (world.doomed.has(object)) await plane.write("DELETE", path);
  }
}

/**
 * The nodes that pass the real scheduler's filters, by pod name. The scheduler hands them to an extender, which takes
 * note and turns them all down, so that the cluster stays as it is. Only forerunners are let through.
 */
export async function askScheduler(plane: ControlPlane, worlds: World[]): Promise<Map<string, string[]>> {
  const passed = new Map<string, string[]>();
  const targets = new Map(worlds.map(({ forerunner }) => [forerunner?.pod.metadata.name, forerunner?.node]));
  const extender = createServer((request, response) => {
    json(request).then(
      ({ Pod, NodeNames }: any) => {
        const { name } = Pod.metadata;
        if (!passed.has(name)) passed.set(name, NodeNames);
        response.end(JSON.stringify({ NodeNames: NodeNames.filter((node: string) => node === targets.get(name)) }));
      },
      () => response.destroy(),
    );
  });
  await once(extender.listen(0, "127.0.0.1"), "listening");
  try {
    plane.startScheduler({ config: writeConfig(plane, (extender.address() as AddressInfo).port) });
    for (const { metadata } of worlds.flatMap((world) => world.probes)) {
      // The extender is not called for a pod that no node takes.
      const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
      const isJudged = async () => passed.has(metadata.name) || (await plane.get(path)).status.conditions?.length;
      await plane.until(`a verdict on ${metadata.name}`, isJudged, 400_000);
    }
    return passed;
  } finally {
    await plane.stopScheduler();
    extender.close();
  }
}

function writeConfig(plane: ControlPlane, port: number): string {
  const file = join(plane.dir, "scheduler.json");
  const config = {
    apiVersion: "kubescheduler.config.k8s.io/v1",
    kind: "KubeSchedulerConfiguration",
    clientConnection: { kubeconfig: plane.kubeconfig, qps: 2000, burst: 2000 },
    leaderElection: { leaderElect: false },
    percentageOfNodesToScore: 100,
    podInitialBackoffSeconds: 600,
    podMaxBackoffSeconds: 600,
    profiles: [{ schedulerName: "default-scheduler", plugins: { postFilter: { disabled: [{ name: "*" }] } } }],
    extenders: [
      { urlPrefix: `http://127.0.0.1:${port}`, filterVerb: "filter", nodeCacheCapable: true, httpTimeout: "60s" },
    ],
  };
  writeFileSync(file, JSON.stringify(config));
  return file;
}
