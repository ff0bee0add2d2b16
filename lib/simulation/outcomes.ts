import type { ConfigMap, Event, Node, Pod } from "kubernetes-types/core/v1.d.ts";
import type * as z from "zod";
import { decodeSaved } from "../kubernetes/store.ts";
import { type State, stateSchema } from "../model/state.ts";
import { type Scan, scanSchema, type Status, statusSchema } from "../model/status.ts";
import type { CloudEvent, SimulatedPool } from "./cloud.ts";
import { describeCall, isAction, type Matcher, matches } from "./faults.ts";
import type { Functions } from "./functions.ts";
import { isDaemonPod } from "./kubernetes/kubelets.ts";
import type { Stored } from "./kubernetes/object.ts";
import { qualified, Stage } from "./stage.ts";

export interface PodOutcome {
  name: string;
  /** A pod's phase, or `Terminating`. */
  phase: string;
  node?: string;
}

/** A stage, and what a scenario can ask about how things have turned out on it. */
export class Outcomes extends Stage {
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

  #saved<Value>(name: string, schema: z.ZodType<Value>): Value | undefined {
    const found = this.cluster.get<ConfigMap>("ConfigMap", `${this.config.cluster.stateNamespace}/${name}`);
    return found && decodeSaved(found, schema).value;
  }
}

function outcomeOf({ metadata, spec, status }: Stored<Pod>): PodOutcome {
  const phase = metadata.deletionTimestamp ? "Terminating" : (status?.phase ?? "Pending");
  return { name: metadata.name, phase, node: spec?.nodeName };
}
