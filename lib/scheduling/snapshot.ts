import type { Node } from "../model/node.ts";
import { type Pod, podName, type PodShape } from "../model/pod.ts";
import type { MisfitReason, Note } from "../model/reasons.ts";
import type { Labels } from "../model/selector.ts";
import type { Storage } from "../model/storage.ts";
import { Census } from "./census.ts";
import { type Host, HostState } from "./host.ts";
import { entry } from "./maps.ts";
import { NeighbourRules } from "./neighbour-rules.ts";
import { refusal, shortage } from "./node-rules.ts";
import { type Rebinding, VolumeLedger } from "./volume-ledger.ts";

export type { Host };

/** What the rules read besides nodes and pods. It must not change once it is in use. */
export interface Surroundings {
  storage: Storage;
  namespaces: ReadonlyMap<string, Labels>;
}

/** Whether the pod's own rules look at pods on other nodes. Any pod can still be kept away by another's anti-affinity. */
export function dependsOnOtherPods({ shape }: Pod): boolean {
  return shape.affinity.length + shape.antiAffinity.length + shape.spread.length + shape.claims.length > 0;
}

/** Nodes and the pods on them, real or planned, which says where kube-scheduler would let another pod go. */
export class Snapshot {
  readonly #hosts = new Map<string, HostState>();
  /** By node name. A host that a rollback restores comes last. */
  readonly hosts: ReadonlyMap<string, Host> = this.#hosts;
  readonly #census: Census;
  readonly #volumes: VolumeLedger;
  readonly #rules = new Map<PodShape, Map<Labels, NeighbourRules>>();
  /** Callers try one pod on many hosts in a row. */
  #lastPod?: Pod;
  #lastRules?: NeighbourRules;
  /** How to undo each change. It starts at the first checkpoint, so that loading a cluster records nothing. */
  #journal?: (() => void)[];

  constructor({ storage, namespaces }: Surroundings) {
    this.#census = new Census(this.#hosts, namespaces);
    this.#volumes = new VolumeLedger(storage);
  }

  addNode(node: Node): Host {
    if (this.#hosts.has(node.name)) throw new Error(`Node ${node.name} is in the snapshot already`);
    const host = new HostState(node);
    this.#countHost(host, 1);
    this.#journal?.push(() => this.#countHost(host, -1));
    return host;
  }

  /** Its pods go too. */
  removeNode(host: Host): void {
    const state = this.#present(host);
    for (const pod of state.pods) this.unplace(pod, state);
    this.#countHost(state, -1);
    this.#journal?.push(() => this.#countHost(state, 1));
  }

  /** Does not ask whether it fits. One pod object may stand for like pods on many hosts, but only for one on each. */
  place(pod: Pod, host: Host): void {
    const state = this.#present(host);
    if (state.pods.has(pod)) throw new Error(`Pod ${podName(pod)} is on ${host.node.name} already`);
    if (pod.shape.claims.length > 0) this.#rebind(this.#volumes.bindingsFor(pod, state));
    this.#countPod(pod, state, 1);
    this.#journal?.push(() => this.#countPod(pod, state, -1));
  }

  unplace(pod: Pod, host: Host): void {
    const state = this.#present(host);
    if (!state.pods.has(pod)) throw new Error(`Pod ${podName(pod)} is not on ${host.node.name}`);
    this.#countPod(pod, state, -1);
    this.#journal?.push(() => this.#countPod(pod, state, 1));
    if (pod.shape.claims.length > 0) this.#rebind(this.#volumes.lapsedAfter(pod));
  }

  /** Holds room for the pod, against pods of equal or lower priority only. */
  nominate(pod: Pod, host: Host): void {
    const { nominees } = this.#present(host);
    if (nominees.includes(pod)) return;
    nominees.push(pod);
    this.#journal?.push(() => nominees.pop());
  }

  /** The first rule that keeps the pod off the host, in the scheduler's order. To try a move, unplace the pod first. */
  misfit(pod: Pod, host: Host): Note<MisfitReason> | undefined {
    const state = host as HostState;
    const refused = refusal(pod.shape, state.node);
    if (refused) return refused;
    // A nominee may never come, so the pod has to fit both with and without it.
    return (state.nominees.length > 0 ? this.#amongNominees(pod, state) : undefined) ?? this.#amongPods(pod, state);
  }

  checkpoint(): number {
    return (this.#journal ??= []).length;
  }

  /** Undoes every change since the checkpoint, which stays valid, as do all earlier ones. */
  rollback(checkpoint: number): void {
    for (const undo of this.#journal?.splice(checkpoint).reverse() ?? []) undo();
  }

  #amongPods(pod: Pod, host: HostState): Note<MisfitReason> | undefined {
    const { shape } = pod;
    return (
      host.portClash(shape.hostPorts) ??
      shortage(shape, host) ??
      (shape.claims.length > 0 ? this.#volumes.misfit(pod, host) : undefined) ??
      this.#rulesFor(pod).misfit(host.node)
    );
  }

  #amongNominees(pod: Pod, host: HostState): Note<MisfitReason> | undefined {
    const ahead = host.nominees.filter(
      (nominee) => nominee.shape.priority >= pod.shape.priority && nominee !== pod && !host.pods.has(nominee),
    );
    // Counts that are made now would take the nominees for placed pods.
    this.#rulesFor(pod);
    for (const nominee of ahead) this.#countPod(nominee, host, 1, true);
    const misfit = this.#amongPods(pod, host);
    for (const nominee of ahead) this.#countPod(nominee, host, -1, true);
    return misfit;
  }

  #rulesFor(pod: Pod): NeighbourRules {
    if (pod !== this.#lastPod || !this.#lastRules) {
      this.#lastPod = pod;
      this.#lastRules = this.#rules.get(pod.shape)?.get(pod.labels) ?? this.#newRules(pod);
    }
    return this.#lastRules;
  }

  #newRules(pod: Pod): NeighbourRules {
    const rules = new NeighbourRules(pod, this.#census);
    entry(this.#rules, pod.shape, () => new Map()).set(pod.labels, rules);
    return rules;
  }

  #present(host: Host): HostState {
    const state = this.#hosts.get(host.node.name);
    if (state !== host) throw new Error(`Node ${host.node.name} is not in the snapshot`);
    return state;
  }

  #countHost(host: HostState, change: 1 | -1): void {
    if (change > 0) this.#hosts.set(host.node.name, host);
    else this.#hosts.delete(host.node.name);
    this.#census.countNode(host.node, change);
  }

  #countPod(pod: Pod, host: HostState, change: 1 | -1, isNominee = false): void {
    host.count(pod, change);
    this.#census.countPod(pod, host, change, isNominee);
    if (pod.shape.claims.length > 0) this.#volumes.count(pod, host, change);
  }

  #rebind(changes: Rebinding): void {
    const before = this.#volumes.rebind(changes);
    this.#journal?.push(() => this.#volumes.rebind(before));
  }
}
