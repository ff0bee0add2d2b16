import type { Node } from "kubernetes-types/core/v1.d.ts";
import type { CloudEvent } from "../cloud.ts";
import { keyOf } from "../kubernetes/object.ts";
import type { Change } from "../kubernetes/store.ts";
import type { Wire } from "../wire.ts";
import { findDoubleBuy, findPassedBound, findPassedLimit, type Resize } from "./buying.ts";
import { Demand } from "./demand.ts";
import { Ledger, type Scene } from "./ledger.ts";
import { findTrespass, findUndoneResize, findUnsafeRemoval } from "./removing.ts";
import { Windows } from "./windows.ts";

/** One of the six invariants in docs/guarantees.md was broken. */
export class Violation extends Error {
  readonly invariant: number;

  constructor(invariant: number, problem: string) {
    super(`Invariant ${invariant} is broken: ${problem}`);
    this.invariant = invariant;
  }
}

/** Judges each write as it lands, against what was true at that instant. */
export class Checker {
  readonly ledger: Ledger;
  readonly demand: Demand;
  readonly violations: Violation[] = [];
  readonly #wire: Wire;
  readonly #windows: Windows;
  readonly #ourCordons = new Set<string>();
  #plan = { look: -1, raises: [] as Resize[] };

  constructor(scene: Scene, wire: Wire) {
    this.ledger = new Ledger(scene);
    this.demand = new Demand(this.ledger);
    this.#wire = wire;
    this.#windows = new Windows(wire, this.ledger);
    scene.cluster.on<Node>("Node", (change) => this.#onNode(change));
    scene.cluster.on("Pod", ({ call, object }) => {
      if (call === "delete pods") this.#report(4, `pod ${keyOf(object)} was deleted, not evicted`);
    });
  }

  record(event: CloudEvent): void {
    const overwrote = event.kind === "resized" && event.by === "api" && this.#windows.overwritesUnseen(event.pool);
    if (event.kind === "written" || ("by" in event && event.by === "api")) this.#judge(event, overwrote);
    this.ledger.record(event, overwrote);
  }

  #judge(event: CloudEvent, overwrote: boolean): void {
    const { ledger } = this;
    const { pool } = event;
    if (ledger.scene.foreign.has(pool)) this.#report(5, `${pool.spec.name} is not ours, and was ${event.kind}`);
    if (event.kind !== "resized" || event.to <= event.from) this.#windows.noteRemoval(pool);
    if (event.kind === "terminated" && !(event.named && this.#windows.joinedUnseen(pool, event.machine.nodeName))) {
      this.#report(3, findUnsafeRemoval(event, ledger));
    }
    if (event.kind === "pool-created" && ledger.createdPools().length >= ledger.scene.config.newPools.maxPools) {
      this.#report(2, `${pool.spec.name} was created, past the cap on created pools`);
    }
    if (event.kind === "pool-deleted" && !ledger.createdPools().includes(pool)) {
      this.#report(5, `${pool.spec.name} was deleted, and we did not create it`);
    }
    if (event.kind !== "resized" || event.to === event.from || overwrote) return;
    this.#report(2, findPassedBound(event, ledger));
    if (event.to < event.from) return this.#report(5, findUndoneResize(event, ledger));
    this.#report(2, findPassedLimit(event, ledger));
    const raises = this.#raisesOfThisPlan();
    this.#report(1, findDoubleBuy(event, raises, ledger, this.demand));
    raises.push(event);
  }

  /** Raises belong to one plan when their sender has not listed the nodes in between. */
  #raisesOfThisPlan(): Resize[] {
    const { calls, current } = this.#wire;
    const look = calls.findLastIndex(
      ({ caller, url }) => caller === current?.caller && url.pathname === "/api/v1/nodes",
    );
    if (look !== this.#plan.look || look < 0) this.#plan = { look, raises: [] };
    return this.#plan.raises;
  }

  #onNode(change: Change<Node>): void {
    const { type, object, previous, call } = change;
    const { name } = object.metadata;
    if (call === "delete nodes") {
      const machine = this.ledger.poolOf(name)?.machines.find(({ nodeName }) => nodeName === name);
      if (machine?.state === "running") this.#report(3, `node ${name} was deleted while its machine runs`);
    } else if (call) {
      const trespass = findTrespass(change, this.#ourCordons.has(name), this.ledger);
      if (trespass) this.#report(...trespass);
    }
    if (type === "DELETED" || !object.spec?.unschedulable) this.#ourCordons.delete(name);
    else if (call && !previous?.spec?.unschedulable) this.#ourCordons.add(name);
  }

  #report(invariant: number, problem: string | undefined): void {
    if (problem) this.violations.push(new Violation(invariant, problem));
  }
}
