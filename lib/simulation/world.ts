import type { ConfigMap, Event, Node, Pod } from "kubernetes-types/core/v1.d.ts";
import type * as z from "zod";
import { holdRequestSchema } from "../holds/source.ts";
import { decodeSaved } from "../kubernetes/store.ts";
import { formatDuration, HOUR_MS, MINUTE_MS, SECOND_MS } from "../model/duration.ts";
import { type State, stateSchema } from "../model/state.ts";
import { type Scan, scanSchema, type Status, statusSchema } from "../model/status.ts";
import type { Cluster } from "../reconcile/cluster.ts";
import type { CloudEvent, SimulatedPool } from "./cloud.ts";
import { type Call, describeCall, type Faults, isWrite, type Matcher, matches } from "./faults.ts";
import type { Functions } from "./functions.ts";
import { Violation } from "./invariants/checker.ts";
import { findUnrest } from "./invariants/rest.ts";
import { isDaemonPod } from "./kubernetes/kubelets.ts";
import type { Stored } from "./kubernetes/object.ts";
import { HTTP_TOKEN, qualified, Stage, type StageOptions } from "./stage.ts";

/** Longer than the schedule's period, so that it holds a whole pass. */
const QUIET_MS = 70 * SECOND_MS;
const LOOK_EVERY_MS = 10 * SECOND_MS;

export interface WorldOptions extends StageOptions {
  /** When false, no function runs until the scenario calls `functions.start`, `functions.wake` or `command`. */
  scheduled?: boolean;
}

export interface PodOutcome {
  name: string;
  /** A pod's phase, or `Terminating`. */
  phase: string;
  node?: string;
}

/** A stage on which time passes. Every run throws as soon as one of the first five invariants is broken. */
export class World extends Stage {
  #isDue: boolean;

  constructor(options: WorldOptions = {}) {
    super(options);
    this.#isDue = options.scheduled ?? true;
  }

  get faults(): Faults {
    return this.wire.faults;
  }

  async runFor(ms: number): Promise<void> {
    await this.#run(ms, () => false);
  }

  /** Returns how long it took, and throws if it does not happen in time. */
  async runUntil(hasHappened: () => unknown, withinMs = HOUR_MS): Promise<number> {
    const startMs = this.clock.now();
    await this.#run(withinMs, () => Boolean(hasHappened()));
    if (!hasHappened()) throw new Error(`Still false after ${formatDuration(withinMs)}: ${String(hasHappened)}`);
    return this.clock.now() - startMs;
  }

  /** Invariant 6: ends the lasting faults of the network and the queue, and runs until a whole pass has found nothing to do. */
  async settle(withinMs = 2 * HOUR_MS): Promise<void> {
    this.faults.endLasting();
    this.functions.queue.copies = () => [0];
    const endMs = this.clock.now() + withinMs;
    let unrest = ["the time ran out before a whole pass"];
    for (let restsSinceMs = this.clock.now(); this.clock.now() - restsSinceMs < QUIET_MS;) {
      if (this.clock.now() >= endMs) throw new Violation(6, `after ${formatDuration(withinMs)}, ${unrest.join("; ")}`);
      const known = this.wire.calls.length;
      await this.runFor(LOOK_EVERY_MS);
      const actions = this.wire.calls.slice(known).filter(isAction);
      const found = [...findUnrest(this.checker.ledger), ...actions.map((call) => `it sent ${describeCall(call)}`)];
      if (found.length > 0) [unrest, restsSinceMs] = [found, this.clock.now()];
    }
  }

  /** Runs what a command could, such as `preview` or `runPass`, while time passes. */
  command<Value>(work: (cluster: Cluster, deadlineMs: number) => Promise<Value>): Promise<Value> {
    return this.#finish(this.functions.command(work));
  }

  /** Calls the webhook function, with the config's token unless `headers` are given. */
  request(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = { authorization: `Bearer ${HTTP_TOKEN}`, "content-type": "application/json" };
    return this.#finish(this.functions.serve(new Request(`http://127.0.0.1${path}`, { headers, ...init })));
  }

  /** Asks for a hold over HTTP. One that is made any other way turns off the check of invariant 1. */
  hold(key: string, request: z.input<typeof holdRequestSchema>): Promise<Response> {
    const { ask, duration } = holdRequestSchema.parse(request);
    // A slow call starts the hold late.
    this.checker.demand.declareHold(ask, this.clock.now() + duration + MINUTE_MS);
    return this.request(`/holds/${encodeURIComponent(key)}`, { method: "PUT", body: JSON.stringify(request) });
  }

  /** Undefined once it is gone. */
  pod(name: string): PodOutcome | undefined {
    const pod = this.cluster.get<Pod>("Pod", qualified(name));
    return pod && outcomeOf(pod);
  }

  /** Those of one workload or DaemonSet; otherwise all but the DaemonSets'. */
  pods(app?: string): PodOutcome[] {
    const isMeant = (pod: Pod): boolean => (app ? pod.metadata?.labels?.app === app : !isDaemonPod(pod));
    return this.cluster.list<Pod>("Pod").filter(isMeant).map(outcomeOf);
  }

  running(app?: string): number {
    return this.pods(app).filter(({ phase }) => phase === "Running").length;
  }

  pending(app?: string): number {
    return this.pods(app).filter(({ phase }) => phase === "Pending").length;
  }

  nodes(pool?: SimulatedPool): Stored<Node>[] {
    const names = new Set(pool?.machines.map(({ nodeName }) => nodeName));
    return this.cluster.list<Node>("Node").filter(({ metadata }) => !pool || names.has(metadata.name));
  }

  /** By pool name. */
  targets(): Record<string, number> {
    return Object.fromEntries(this.pools.map(({ spec, target }) => [spec.name, target]));
  }

  /** Those that ever became a node, the first ones included, and those that are live without being one yet. */
  machinesEverCreated(pool?: SimulatedPool): number {
    const coming = (pool ? [pool] : this.pools)
      .flatMap(({ machines }) => machines)
      .filter(({ registered, state }) => !registered && (state === "booting" || state === "running"));
    return coming.length + this.joined.filter((node) => !pool || node.pool === pool).length;
  }

  get cloudEvents(): readonly (CloudEvent & { atMs: number })[] {
    return this.checker.ledger.events;
  }

  /** The changes of target that Spillway made, oldest first. */
  resizes(pool?: SimulatedPool): { pool: string; from: number; to: number; atMs: number }[] {
    return this.cloudEvents.flatMap((event) =>
      event.kind === "resized" && event.by === "api" && (!pool || event.pool === pool)
        ? { pool: event.pool.spec.name, from: event.from, to: event.to, atMs: event.atMs }
        : [],
    );
  }

  /** Each as its method, path and query. */
  calls(matcher: Matcher = () => true): string[] {
    return this.wire.calls.filter((call) => matches(matcher, call)).map(describeCall);
  }

  /** What was sent to clouds, nodes and pods: every write but those of Spillway's own records and events. */
  writes(): string[] {
    return this.calls(isAction);
  }

  /** The Kubernetes events that were posted. */
  events(): Stored<Event>[] {
    return this.cluster.list<Event>("Event");
  }

  get logs(): Functions["logs"] {
    return this.functions.logs;
  }

  get state(): State | undefined {
    return this.#saved("spillway-state", stateSchema);
  }

  get status(): Status | undefined {
    return this.#saved("spillway-status", statusSchema);
  }

  get scan(): Scan | undefined {
    return this.#saved("spillway-scan", scanSchema);
  }

  deleteState(): void {
    const { stateNamespace } = this.config.cluster;
    for (const { metadata } of this.cluster.list("ConfigMap", stateNamespace)) {
      this.cluster.remove("ConfigMap", `${stateNamespace}/${metadata.name}`);
    }
  }

  #saved<Value>(name: string, schema: z.ZodType<Value>): Value | undefined {
    const found = this.cluster.get<ConfigMap>("ConfigMap", `${this.config.cluster.stateNamespace}/${name}`);
    return found && decodeSaved(found, schema).value;
  }

  async #finish<Value>(work: Promise<Value>): Promise<Value> {
    let isOver = false;
    const mark = (): boolean => (isOver = true);
    work.then(mark, mark);
    await this.runUntil(() => isOver);
    return work;
  }

  async #run(ms: number, isDone: () => boolean): Promise<void> {
    if (this.#isDue) this.functions.start();
    this.#isDue = false;
    const { violations } = this.checker;
    await this.clock.run(ms, () => violations.length > 0 || isDone());
    const [violation] = violations.splice(0);
    if (violation) throw violation;
  }
}

function isAction(call: Call): boolean {
  return isWrite(call) && !/\/(configmaps|events)(\/|$)/.test(call.url.pathname);
}

function outcomeOf({ metadata, spec, status }: Stored<Pod>): PodOutcome {
  const phase = metadata.deletionTimestamp ? "Terminating" : (status?.phase ?? "Pending");
  return { name: metadata.name, phase, node: spec?.nodeName };
}
