import { type Config, configSchema } from "../../../lib/config/schema.ts";
import { PodReader } from "../../../lib/kubernetes/objects/pod.ts";
import { podManifest, type PodOptions } from "../../../lib/simulation/kubernetes/manifests.ts";
import { HOSTNAME_LABEL, type Node, ZONE_LABEL } from "../../../lib/model/node.ts";
import type { DaemonSet, Pod } from "../../../lib/model/pod.ts";
import type { Pool } from "../../../lib/model/pool.ts";
import { GIB } from "../../../lib/model/quantity.ts";
import { emptyState } from "../../../lib/model/state.ts";
import { NO_STORAGE } from "../../../lib/model/storage.ts";
import { type Plan, plan } from "../../../lib/planning/plan.ts";

export interface Shape {
  cpu: number;
  memoryGi: number;
  price?: number;
  zone?: string;
  max?: number;
}

/** What the planner sees, with no API in between: for measuring the planner alone. */
export class PaperCluster {
  readonly config: Config;
  readonly pools: Pool[];
  readonly nodes: Node[] = [];
  readonly daemonSets: DaemonSet[] = [];
  readonly podsByNode = new Map<string, Pod[]>();
  readonly waiting = new Set<Pod>();
  nowMs = Date.UTC(2026, 0, 1);
  state = emptyState();
  readonly #reader = new PodReader();

  constructor(shapes: readonly Shape[], settings: object = {}) {
    this.config = { file: "paper.yaml", ...configSchema.parse(settings) };
    this.pools = shapes.map(({ cpu, memoryGi, price, zone, max = 100_000 }, index) => {
      const id = `pool-${index}`;
      const capacity = { cpu: cpu * 1000, memory: memoryGi * GIB, pods: 110 };
      const labels = { pool: id, ...(zone && { [ZONE_LABEL]: zone }) };
      return {
        id,
        name: id,
        kind: "cluster-api",
        origin: "user",
        optedIn: true,
        target: 0,
        bounds: { min: 0, max },
        instances: [],
        template: { labels, taints: [], capacity, allocatable: capacity },
        definition: id,
        pricePerHour: price,
        scopes: [],
      };
    });
  }

  addWorkload(name: string, replicas: number, options: PodOptions): Pod[] {
    const first = this.#reader.read(podManifest(name, options))!;
    const pods = Array.from({ length: replicas }, (_, index) => ({
      ...first,
      uid: `${name}-${index}`,
      name: `${name}-${index}`,
      controller: { kind: "ReplicaSet", name, uid: name },
      createdAtMs: this.nowMs,
      unschedulableSinceMs: this.nowMs,
    }));
    for (const pod of pods) this.waiting.add(pod);
    return pods;
  }

  addDaemonSet(name: string, options: PodOptions): void {
    const pod = this.#reader.read(podManifest(name, options))!;
    const controller = { kind: "DaemonSet", name, uid: name };
    this.daemonSets.push({ uid: name, pod: { ...pod, role: "daemon", controller } });
  }

  /** One of the pool's ordered machines becomes a Ready node. */
  join(pool: Pool): Node {
    const name = `${pool.id}-${pool.instances.length}`;
    const node = {
      ...pool.template!,
      uid: name,
      name,
      labels: { ...pool.template!.labels, [HOSTNAME_LABEL]: name },
      annotations: {},
      cordoned: false,
      ready: true,
      deleting: false,
      createdAtMs: this.nowMs,
      readyChangedAtMs: this.nowMs,
    };
    pool.instances = [...pool.instances, { id: name, state: "running", providerIds: [], nodeName: name }];
    this.nodes.push(node);
    this.podsByNode.set(
      name,
      this.daemonSets.map(({ pod }) => pod),
    );
    return node;
  }

  bind(pod: Pod, node: Node): void {
    this.waiting.delete(pod);
    this.podsByNode.get(node.name)!.push(pod);
  }

  /** Plans, keeps the state and takes the resizes. */
  pass(): Plan {
    const { nowMs, pools, nodes, daemonSets, podsByNode } = this;
    const observation = {
      nowMs,
      pools,
      nodes,
      daemonSets,
      podsByNode,
      unscheduled: [...this.waiting],
      isScanned: true,
      unreadable: [],
      holds: [],
      requests: [],
      warnings: [],
      budgets: [],
      memory: {},
      storage: NO_STORAGE,
      orderFailures: new Map(),
      priorities: new Map(),
      namespaces: new Map(),
      hints: new Map(),
      rivalPools: new Set<string>(),
    };
    const result = plan(observation, this.state, this.config);
    this.state = result.state;
    for (const action of result.actions) {
      if (action.kind === "grow") pools.find(({ id }) => id === action.pool)!.target = action.to;
    }
    return result;
  }
}
