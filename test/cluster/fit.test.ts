import { afterAll, beforeAll, expect, test } from "vitest";
import { ClusterReader } from "../../lib/kubernetes/read.ts";
import type { Pod } from "../../lib/model/pod.ts";
import { MISFIT_REASONS } from "../../lib/model/reasons.ts";
import { Snapshot } from "../../lib/scheduling/snapshot.ts";
import { seededRandom } from "../../lib/simulation/network.ts";
import { type ControlPlane, startControlPlane } from "./control-plane.ts";
import { NODE_RULES } from "./fit-node-rules.ts";
import { POD_RULES } from "./fit-pod-rules.ts";
import { askScheduler, createWorlds } from "./fit-scheduler.ts";
import { VOLUME_RULES } from "./fit-volume-rules.ts";
import { World } from "./fit-world.ts";

const SEED = Number(process.env.FIT_SEED ?? 1);
const WORLDS_PER_RULE = 9;
const MIXED_WORLDS = 40;
const RULES = { ...NODE_RULES, ...POD_RULES, ...VOLUME_RULES };

/** A case is one probe, with a verdict for each node of its world. */
const verdicts: { rule: string; pod: string; node: string; theyFit: boolean; ourReason?: string }[] = [];
const probes: { sent: any; read: Pod }[] = [];
let plane: ControlPlane;
let reader: ClusterReader;

function makeWorlds(): Map<World, string> {
  const random = seededRandom(SEED);
  const worlds = new Map<World, string>();
  const add = (rule: string, prepare: (world: World) => void) => {
    const world = new World(`w${worlds.size}`, random);
    prepare(world);
    worlds.set(world, rule);
  };
  for (const [rule, prepare] of Object.entries(RULES)) for (let i = 0; i < WORLDS_PER_RULE; i++) add(rule, prepare);
  for (let i = 0; i < MIXED_WORLDS; i++) {
    add("several at once", (world) => {
      // A later rule may replace what an earlier one set. In this order the result is still a valid pod.
      for (const rules of [POD_RULES, NODE_RULES, VOLUME_RULES]) world.pick(Object.values(rules))(world);
    });
  }
  return worlds;
}

async function readSnapshot(): Promise<{ snapshot: Snapshot; pods: Map<string, Pod> }> {
  const snapshot = new Snapshot({ storage: await reader.storage(), namespaces: await reader.namespaces() });
  const limits = await reader.attachLimits();
  for (const node of await reader.nodes()) snapshot.addNode({ ...node, attachLimits: limits.get(node.name) });
  const pods = await reader.allPods();
  for (const pod of pods) {
    if (pod.nodeName) snapshot.place(pod, snapshot.hosts.get(pod.nodeName)!);
    if (pod.nominatedNodeName) snapshot.nominate(pod, snapshot.hosts.get(pod.nominatedNodeName)!);
  }
  return { snapshot, pods: new Map(pods.map((pod) => [pod.name, pod])) };
}

beforeAll(async () => {
  plane = await startControlPlane({ scheduler: false, kubelets: false });
  reader = new ClusterReader(plane.kube, Infinity);
  const worlds = makeWorlds();
  await createWorlds(plane, [...worlds.keys()]);
  const { snapshot, pods } = await readSnapshot();
  const passed = await askScheduler(plane, [...worlds.keys()]);
  for (const [world, rule] of worlds) {
    if (world.forerunner) {
      const [pod, host] = [pods.get(world.forerunner.pod.metadata.name)!, snapshot.hosts.get(world.forerunner.node)!];
      if (!snapshot.misfit(pod, host)) snapshot.place(pod, host);
    }
    for (const sent of world.probes) {
      const read = pods.get(sent.metadata.name)!;
      probes.push({ sent, read });
      for (const node of world.nodes.map(({ metadata }) => metadata.name)) {
        const ourReason = snapshot.misfit(read, snapshot.hosts.get(node)!)?.reason;
        verdicts.push({
          rule,
          pod: read.name,
          node,
          theyFit: passed.get(read.name)?.includes(node) ?? false,
          ourReason,
        });
      }
    }
  }
}, 900_000);

afterAll(() => plane?.stop());

test(`our verdict is the scheduler's for every pod and node (seed ${SEED})`, () => {
  expect(probes.length).toBeGreaterThanOrEqual(2000);
  expect(verdicts.filter(({ theyFit, ourReason }) => theyFit !== (ourReason === undefined))).toEqual([]);
});

test("the scheduler gave both verdicts often under every rule", () => {
  const counts = [...Object.keys(RULES), "several at once"].map((rule) => {
    const own = verdicts.filter((verdict) => verdict.rule === rule);
    const fits = own.filter(({ theyFit }) => theyFit).length;
    return { rule, fits, misfits: own.length - fits };
  });
  const lines = counts.map(({ rule, fits, misfits }) => `${rule}: ${fits} fit, ${misfits} do not`);
  process.stdout.write(`${probes.length} pods, ${verdicts.length} verdicts\n${lines.join("\n")}\n`);
  expect(counts.filter(({ fits, misfits }) => Math.min(fits, misfits) < 30)).toEqual([]);
});

test.each(MISFIT_REASONS)("%s is often the reason", (reason) => {
  expect(verdicts.filter(({ ourReason }) => ourReason === reason).length).toBeGreaterThanOrEqual(30);
});

test("a template is read as the pod that the API server makes of it", () => {
  const defaulted = ({ shape: { requests, hostPorts, affinity, antiAffinity, spread } }: Pod) => ({
    requests,
    hostPorts,
    affinity,
    antiAffinity,
    spread,
  });
  // Overhead comes from the RuntimeClass, which a template does not show.
  for (const { sent, read } of probes.filter((probe) => !probe.sent.spec.runtimeClassName)) {
    const template = reader.pods.fromTemplate(JSON.parse(JSON.stringify(sent)), read.shape.namespace, read.name);
    expect([read.name, defaulted(template)]).toEqual([read.name, defaulted(read)]);
  }
});
