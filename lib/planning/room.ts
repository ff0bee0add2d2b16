import { minBy } from "../model/collections.ts";
import { DRAIN_TAINT, hasDrainTaint, HOSTNAME_LABEL, type Node, type NodeTemplate, ZONE_LABEL } from "../model/node.ts";
import type { Pod } from "../model/pod.ts";
import type { Residents, State } from "../model/state.ts";
import type { Storage } from "../model/storage.ts";
import { daemonsFor } from "../scheduling/daemons.ts";
import { type Host, Snapshot } from "../scheduling/snapshot.ts";
import type { Observation } from "./observation.ts";
import { daemonKey } from "./pools/learning.ts";
import { type Member, SETTLING_MS } from "./pools/phase.ts";
import type { PoolView } from "./pools/view.ts";

/** What it takes to picture a pool's next node. */
export interface Blueprint {
  template: NodeTemplate;
  residents?: Residents;
}

export function blueprintOf({ template, memory }: PoolView): Blueprint | undefined {
  return template && { template, residents: memory.residents };
}

/** The cluster as the scheduler will see it once what is starting has started. */
export class Room {
  readonly snapshot: Snapshot;
  /** Nodes that take pods now and whose pods are known. */
  readonly usable: Host[] = [];
  /** Nodes that have joined but are still starting, pictured as they will be. */
  readonly starting: Host[] = [];
  /** Nodes whose drain could still be undone, pictured as they would be then. */
  readonly draining: Host[] = [];
  readonly #observation: Observation;
  readonly #zoneKeys: readonly string[];
  readonly #residents = new Map<Residents | undefined, { daemons: Map<string, Pod>; statics: Pod[] }>();
  #serial = 0;

  /** `counts` says which pods take up room. */
  constructor(
    observation: Observation,
    pools: readonly PoolView[],
    { drains, spared }: State,
    counts: (pod: Pod, node: Node) => boolean,
  ) {
    this.snapshot = new Snapshot(observation);
    this.#observation = observation;
    this.#zoneKeys = zoneKeysOf(observation.storage);
    const members = new Map(pools.flatMap((view) => view.members.map((member) => [member.node, { view, member }])));
    for (const node of observation.nodes) {
      const { view, member } = members.get(node) ?? {};
      const isNew =
        view &&
        member?.phase !== "stalled" &&
        node.createdAtMs >= view.orderedSinceMs &&
        observation.nowMs - node.createdAtMs < SETTLING_MS;
      const template = isNew || member?.phase === "starting" ? view?.template : undefined;
      const drain = drains[node.name];
      const isDraining = drain !== undefined || hasDrainTaint(node);
      const pictured = template && member ? this.#completed(member, template) : node;
      const host = this.snapshot.addNode(
        isDraining ? { ...pictured, taints: pictured.taints.filter(({ key }) => key !== DRAIN_TAINT) } : pictured,
      );
      const pods = observation.podsByNode.get(node.name);
      // The room of a pod that we evicted is its successor's, however long it takes to stop.
      const isEvicted = (pod: Pod): boolean =>
        pod.deletesAtMs !== undefined && (isDraining || Object.hasOwn(spared, node.name));
      for (const pod of pods ?? []) if (counts(pod, node) && !isEvicted(pod)) this.snapshot.place(pod, host);
      if (!pods || node.deleting || member?.phase === "leaving") continue;
      if (template) this.#addResidents(host, view?.memory.residents, pods);
      if (isDraining) {
        const mayBeUndone =
          view?.barred?.reason !== "paused" && (drain?.removingAtMs === undefined || drain.cause === "unknown");
        if (node.ready && mayBeUndone) this.draining.push(host);
      } else if (member?.phase === "starting") this.starting.push(host);
      else if (node.ready) this.usable.push(host);
    }
    for (const pod of observation.unscheduled) {
      const host = this.snapshot.hosts.get(pod.nominatedNodeName ?? "");
      if (host) this.snapshot.nominate(pod, host);
    }
  }

  /** Adds a node that does not exist yet, with the pods that it will carry from the start. */
  addNode({ template, residents }: Blueprint, zone?: string): Host {
    // No real node can have this name, so no pod is pinned to it.
    const name = `(new ${this.#serial++})`;
    const labels = this.#withZone({ ...template.labels, [HOSTNAME_LABEL]: name }, zone);
    const { nowMs } = this.#observation;
    const state = { cordoned: false, ready: true, deleting: false, createdAtMs: nowMs, readyChangedAtMs: nowMs };
    const host = this.snapshot.addNode({ ...template, ...state, uid: name, name, labels, annotations: {} });
    this.#addResidents(host, residents, []);
    return host;
  }

  #completed({ node, phase }: Member, template: NodeTemplate): Node {
    const offered = Object.entries(node.allocatable).filter(([, amount]) => amount > 0);
    return {
      ...node,
      labels: this.#withZone({ ...template.labels, ...node.labels }),
      taints: phase === "starting" ? template.taints : node.taints,
      allocatable: { ...template.allocatable, ...Object.fromEntries(offered) },
      attachLimits: node.attachLimits ?? template.attachLimits,
    };
  }

  /** A CSI driver labels a node with its own name for the zone only once it runs there. */
  #withZone(labels: Record<string, string>, zone = labels[ZONE_LABEL]): Record<string, string> {
    if (zone !== undefined) for (const key of this.#zoneKeys) labels[key] ??= zone;
    return labels;
  }

  #addResidents(host: Host, residents: Residents | undefined, present: readonly Pod[]): void {
    let known = this.#residents.get(residents);
    if (!known) this.#residents.set(residents, (known = residentPods(this.#observation, residents)));
    for (const { uid, pod } of daemonsFor(host.node, this.#observation.daemonSets)) {
      if (!present.some(({ controller }) => controller?.uid === uid))
        this.snapshot.place(known.daemons.get(uid) ?? pod, host);
    }
    if (!present.some(({ role }) => role === "static")) for (const pod of known.statics) this.snapshot.place(pod, host);
  }
}

function residentPods(
  { daemonSets }: Observation,
  residents: Residents | undefined,
): { daemons: Map<string, Pod>; statics: Pod[] } {
  const daemons = new Map<string, Pod>();
  for (const daemonSet of daemonSets) {
    const { uid, pod } = daemonSet;
    const requests = residents?.daemons[daemonKey(daemonSet)];
    if (requests)
      daemons.set(uid, {
        ...pod,
        shape: { ...pod.shape, requests, key: `${pod.shape.key}${JSON.stringify(requests)}` },
      });
  }
  const statics = (residents?.statics ?? []).map((needs, index): Pod => {
    const rules = { tolerations: [], nodeSelector: {}, affinity: [], antiAffinity: [], spread: [], claims: [] };
    const shape = { ...needs, ...rules, priority: 0, key: JSON.stringify(needs) };
    return {
      uid: `static-${index}`,
      name: `static-${index}`,
      role: "static",
      shape,
      labels: {},
      annotations: {},
      createdAtMs: 0,
    };
  });
  return { daemons, statics };
}

function zoneKeysOf({ volumes, classes }: Storage): string[] {
  const selectors = [
    ...[...volumes.values()].flatMap(({ nodeAffinity = [] }) => nodeAffinity.map((term) => term.labels)),
    ...[...classes.values()].flatMap(({ allowedTopologies }) => allowedTopologies),
  ];
  return [...new Set([ZONE_LABEL, ...selectors.flat().flatMap(({ key }) => (/zone$/i.test(key) ? key : []))])];
}

/** Counts a pool's nodes in each zone that it spans. A pool in one zone has the single key undefined. */
export class ZoneTally {
  readonly counts: Map<string | undefined, number>;

  constructor(template: NodeTemplate, members: readonly Member[]) {
    const inZone = (zone: string): number => members.filter(({ node }) => node.labels[ZONE_LABEL] === zone).length;
    this.counts = new Map(
      template.zones?.length ? template.zones.map((zone) => [zone, inZone(zone)]) : [[undefined, members.length]],
    );
  }

  of(zone: string | undefined): number {
    return this.counts.get(zone) ?? 0;
  }

  /** Where a cloud that evens out its zones puts the next node. */
  emptiest(): string | undefined {
    return minBy(this.counts, ([, count]) => count)?.[0];
  }

  add(zone: string | undefined, nodes: number): void {
    this.counts.set(zone, this.of(zone) + nodes);
  }
}
