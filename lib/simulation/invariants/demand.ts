import type { Pod as KubePod } from "kubernetes-types/core/v1.d.ts";
import type { Ask, PodAsk } from "../../config/holds.ts";
import { matchesPool } from "../../config/match.ts";
import type { Pod } from "../../model/pod.ts";
import type { SimulatedPool } from "../cloud.ts";
import type { Change } from "../kubernetes/store.ts";
import type { Ledger } from "./ledger.ts";

/** Everything that could fairly have asked for a node lately. It errs towards more. */
export class Demand {
  readonly #ledger: Ledger;
  /** By uid, in the order in which they stopped waiting or went. */
  readonly #waited = new Map<string, { pod: Pod; atMs: number }>();
  readonly #departed = new Map<string, { pod: Pod; atMs: number }>();
  readonly #holds = new Set<{ ask: Ask; untilMs: number }>();
  #sawStoredHold = false;
  #sawRequest = false;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    const { cluster } = ledger.scene;
    cluster.on<KubePod>("Pod", (change) => this.#onPod(change));
    cluster.onChange(({ object: { kind, metadata } }) => {
      this.#sawRequest ||= kind === "ProvisioningRequest";
      this.#sawStoredHold ||= kind === "ConfigMap" && metadata.namespace?.endsWith("-holds") === true;
    });
  }

  /** True once something that the scenario did not declare here may be asking for nodes. */
  get isUnknown(): boolean {
    return this.#sawRequest || (this.#sawStoredHold && this.#holds.size === 0);
  }

  declareHold(ask: Ask, untilMs: number): void {
    this.#holds.add({ ask, untilMs });
  }

  /** The size that minimums and holds on nodes can ask of the pool. */
  floorOf(pool: SimulatedPool): number {
    const isIt = (name: string): boolean => matchesPool(name, { id: pool.id, name: pool.spec.name });
    const floors = [...this.#asks(), ...this.#ledger.scene.config.headroom].map((ask) =>
      "pool" in ask && isIt(ask.pool) ? ("nodes" in ask ? ask.nodes : Infinity) : 0,
    );
    return Math.max(this.#ledger.terms(pool).min, ...floors);
  }

  /** The pods that wait, those that did lately, and one for each place that a hold keeps. */
  pods(): Pod[] {
    const { cluster, config } = this.#ledger.scene;
    const held = [...this.#asks(), ...config.headroom].flatMap((ask) => ("pods" in ask ? this.#podsOf(ask) : []));
    return [...cluster.models.podsOn(""), ...this.#recent(this.#waited), ...held];
  }

  /** The pods that are on the node or were lately. */
  tenantsOf(nodeName: string): Pod[] {
    const departed = this.#recent(this.#departed).filter((pod) => pod.nodeName === nodeName);
    return [...this.#ledger.scene.cluster.models.podsOn(nodeName), ...departed];
  }

  /** A schedule is taken to be always in force. */
  #asks(): Ask[] {
    const live = [...this.#holds].filter(({ untilMs }) => this.#ledger.isRecent(untilMs));
    return [...live, ...this.#ledger.scene.config.schedules].map(({ ask }) => ask);
  }

  #podsOf({ pods, pod: { namespace, requests, nodeSelector, tolerations } }: PodAsk): Pod[] {
    const spec = { containers: [{ name: "held", resources: { requests } }], nodeSelector, tolerations };
    return Array<Pod>(pods).fill(this.#ledger.scene.cluster.models.reader.fromTemplate({ spec }, namespace, "held"));
  }

  #onPod({ type, object, previous }: Change<KubePod>): void {
    const { models, clock } = this.#ledger.scene.cluster;
    const isOver = type === "DELETED" || ["Succeeded", "Failed"].includes(object.status?.phase ?? "");
    const pod = previous && (isOver || previous.spec?.nodeName !== object.spec?.nodeName) && models.pod(previous);
    if (!pod) return;
    const record = pod.nodeName ? this.#departed : this.#waited;
    record.set(pod.uid, { pod, atMs: clock.now() });
  }

  #recent(record: Map<string, { pod: Pod; atMs: number }>): Pod[] {
    for (const [uid, { atMs }] of record) if (!this.#ledger.isRecent(atMs)) record.delete(uid);
    return [...record.values()].map(({ pod }) => pod);
  }
}
