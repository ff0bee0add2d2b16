import { groupBy } from "../../model/collections.ts";
import type { Node } from "../../model/node.ts";
import type { Resources } from "../../model/quantity.ts";
import type { MisfitReason, Note } from "../../model/reasons.ts";
import { HostState } from "../../scheduling/host.ts";
import { misfitOnNode, refusal, shortage } from "../../scheduling/node-rules.ts";
import type { Host, Surroundings } from "../../scheduling/snapshot.ts";
import type { Blueprint, Room } from "../room.ts";
import type { Group } from "./groups.ts";

/** A kind of new node: one pool's, in one zone, with its DaemonSet and static pods on it. */
export class NodeKind {
  readonly node: Node;
  /** What is left for other pods, `pods` included. */
  readonly free: Resources;
  /** One that holds no pod and has `free` to give. */
  readonly empty: Host;
  /** Set only in a pool that spans zones. */
  readonly zone?: string;
  readonly #surroundings: Surroundings;
  readonly #misfits = new Map<string, Note<MisfitReason> | undefined>();

  constructor(room: Room, surroundings: Surroundings, blueprint: Blueprint, zone: string | undefined) {
    const checkpoint = room.snapshot.checkpoint();
    const host = room.addNode(blueprint, zone);
    const names = Object.keys(host.node.allocatable);
    this.free = { ...Object.fromEntries(names.map((name) => [name, host.free(name)])), pods: host.freePods };
    // With only what is free as its allocatable, the node's own rules account for the residents too.
    this.node = { ...host.node, allocatable: this.free };
    this.empty = new HostState(this.node);
    this.zone = zone;
    this.#surroundings = surroundings;
    room.snapshot.rollback(checkpoint);
  }

  /** Why the group could not use such a node even if it were alone in the cluster. */
  misfit({ pod }: Group): Note<MisfitReason> | undefined {
    const { key, claims } = pod.shape;
    if (claims.length === 0) return refusal(pod.shape, this.node) ?? shortage(pod.shape, this.empty);
    if (!this.#misfits.has(key)) this.#misfits.set(key, misfitOnNode(pod, this.node, this.#surroundings));
    return this.#misfits.get(key);
  }
}

/** A supply of empty nodes of one kind: those that a pool could add, or those that it already has on order. */
export interface Offer {
  poolId: string;
  kind: NodeKind;
  pricePerHour: number;
  /** How many nodes its pool or zone has by now. Among like offers the smallest is taken. */
  size(): number;
  /** How many more it could give, at best. */
  most(): number;
  isAvailable(): boolean;
  /** Takes one node. The layout's undo gives it back. */
  take(): Host;
}

/** Whether two offers differ in nothing that matters to cost, as the same pool in two zones does. */
export function areAlike(a: Offer, b: Offer): boolean {
  const isClose = (name: string): boolean => {
    const [first = 0, second = 0] = [a.kind.node.capacity[name], b.kind.node.capacity[name]];
    return Math.abs(first - second) <= 0.1 * Math.max(first, second);
  };
  return a.pricePerHour === b.pricePerHour && isClose("cpu") && isClose("memory");
}

export function familiesOf(offers: readonly Offer[]): [Offer, ...Offer[]][] {
  return [...groupBy(offers, (offer) => offers.find((other) => areAlike(offer, other))).values()];
}
