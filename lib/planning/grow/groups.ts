import { groupBy } from "../../model/collections.ts";
import { HOSTNAME_LABEL } from "../../model/node.ts";
import type { Pod } from "../../model/pod.ts";
import { matchesSelector } from "../../scheduling/selectors.ts";
import type { Host } from "../../scheduling/snapshot.ts";
import { listPrice } from "../pools/settings.ts";

/** Like pods, planned together. */
export class Group {
  readonly pods: readonly Pod[];
  /** Stands for them all. */
  readonly pod: Pod;
  /** Where each of the first pods has been seated. */
  readonly seats: Host[] = [];
  /** What one of them would cost on a node of exactly its size. Its slot alone is worth a little. */
  readonly worth: number;
  /** How many of them one node may hold, whatever its size. */
  readonly perNode: number;
  /** Whether placing other pods can open a node to them. */
  readonly dependsOnTopology: boolean;
  /** How many pools they fit. The fewer, the earlier they choose. */
  choices = 0;

  constructor(pods: readonly [Pod, ...Pod[]]) {
    this.pods = pods;
    this.pod = pods[0];
    const { requests, affinity, antiAffinity, spread, hostPorts } = this.pod.shape;
    this.worth = listPrice(requests) + 1e-5;
    this.dependsOnTopology = affinity.length > 0 || spread.length > 0;
    const shunsOwnKind = antiAffinity.some(({ selector }) => matchesSelector(selector, this.pod.labels));
    const skews = spread.filter(({ topologyKey }) => topologyKey === HOSTNAME_LABEL).map(({ maxSkew }) => maxSkew);
    this.perNode = shunsOwnKind || hostPorts.length > 0 ? 1 : Math.min(...skews);
  }

  get left(): number {
    return this.pods.length - this.seats.length;
  }
}

export function hasPeerRules({ shape }: Pod): boolean {
  return shape.affinity.length > 0 || shape.antiAffinity.length > 0 || shape.spread.length > 0;
}

/** `labelsMatter` is false when no pod selects others, and then pods of one shape are alike whoever owns them. */
export function groupPods(pods: readonly Pod[], labelsMatter: boolean): Group[] {
  const keyOf = (pod: Pod): string =>
    labelsMatter ? `${pod.shape.key}${pod.controller?.uid ?? JSON.stringify(pod.labels)}` : pod.shape.key;
  return [...groupBy(pods, keyOf).values()].map((alike) => new Group(alike));
}

/** The order in which groups choose: the most important, then the hardest to place. */
export function byUrgency(a: Group, b: Group): number {
  return (
    b.pod.shape.priority - a.pod.shape.priority ||
    a.choices - b.choices ||
    Number(b.dependsOnTopology) - Number(a.dependsOnTopology) ||
    b.worth - a.worth ||
    Number(a.pod.shape.key > b.pod.shape.key) - Number(a.pod.shape.key < b.pod.shape.key)
  );
}

export function copies(pod: Pod, count: number): Group[] {
  return count > 0 ? [new Group([{ ...pod }, ...Array.from({ length: count - 1 }, () => ({ ...pod }))])] : [];
}
