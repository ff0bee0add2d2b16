import type { Node, Pod } from "kubernetes-types/core/v1.d.ts";
import { SECOND_MS } from "../model/duration.ts";
import type { CloudEvent, SimulatedPool } from "./cloud.ts";
import { coalesce } from "./kubernetes/controllers.ts";
import { isReady } from "./kubernetes/eviction.ts";
import { World } from "./world.ts";

const BURST = { name: "render", atMs: 3 * SECOND_MS, pods: 24 };
const LONGEST_MS = 50 * SECOND_MS;
/** Far quicker than a real cloud, so that nobody has to wait. */
const HURRIED = { bootMs: 6 * SECOND_MS, failAfterMs: 3 * SECOND_MS };

export interface Line {
  sinceStartMs: number;
  speaker: "cluster" | "OCI" | "Spillway";
  text: string;
}

/** The demo. Only the pools and the burst are scripted: every later line reports what then happened. */
export class Story extends World {
  readonly #startMs = this.clock.now();
  readonly #tell: (line: Line) => void;
  readonly #launchFailed = this.#gather((count, pool) => [
    "OCI",
    `${pool} is out of capacity: ${launches(count)} failed`,
  ]);
  #failedAtMs: number | undefined;
  #toldRunning = 0;

  constructor(tell: (line: Line) => void, startMs?: number) {
    super({ startMs, config: { cluster: { name: "demo" } } });
    this.#tell = tell;
    const shape = { cpu: 8, memoryGi: 32, max: 12, ...HURRIED };
    this.addPool("oke-main", { ...shape, kind: "oke-node-pool", size: 2, stock: 4, config: { priority: 10 } });
    this.addPool("ovh-spare", { ...shape, kind: "ovhcloud" });
    this.addWorkload("shop", { replicas: 4, cpu: 3, memory: "4Gi" });
    const opening = "oke-main (OCI, preferred) has 2 busy nodes; ovh-spare (OVHcloud) has none";
    this.clock.after(0, () => this.#say("cluster", opening));
    this.clock.after(BURST.atMs, () => {
      this.#watchCluster();
      this.addWorkload(BURST.name, { replicas: BURST.pods, cpu: 2, memory: "4Gi" });
      this.#say("cluster", `A burst arrives: ${BURST.pods} pods of 2 CPUs each`);
    });
  }

  /** Lets time pass, and returns the closing words once the whole burst runs. */
  async advance(ms: number): Promise<string | undefined> {
    await this.runFor(ms);
    const elapsedMs = this.clock.now() - this.#startMs;
    if (this.#toldRunning < BURST.pods) {
      if (elapsedMs < LONGEST_MS) return undefined;
      throw new Error(`${this.pending()} pods were still waiting after ${seconds(elapsedMs)}`);
    }
    const sizes = this.pools.map((pool) => `${pool.spec.name} has ${this.nodes(pool).length} nodes`).join(" and ");
    return `All ${BURST.pods} pods run, ${seconds(elapsedMs - BURST.atMs)} after they arrived: ${sizes}.`;
  }

  override record(event: CloudEvent): void {
    super.record(event);
    const { name } = event.pool.spec;
    if (event.kind === "launch-failed") {
      this.#failedAtMs ??= this.clock.now();
      this.#launchFailed(name);
    }
    if (event.kind === "resized" && event.by === "api") this.#say("Spillway", this.#describe(event));
  }

  #describe({ pool, from, to }: { pool: SimulatedPool; from: number; to: number }): string {
    const change = `${pool.spec.name} from ${from} to ${to} nodes`;
    const nowMs = this.clock.now();
    if (to < from) return `Gives back what will not come: lowers ${change}`;
    if (this.#failedAtMs !== undefined)
      return `Spills over, ${seconds(nowMs - this.#failedAtMs)} later: raises ${change}`;
    return `Raises ${change}, ${seconds(nowMs - this.#startMs - BURST.atMs)} after the burst`;
  }

  #watchCluster(): void {
    const refused = this.#gather((count) => ["cluster", `The scheduler has no room for ${count} pods`]);
    const started = this.#gather((count) => {
      this.#toldRunning = this.running(BURST.name);
      return ["cluster", `${count} pods start, so ${this.#toldRunning} of ${BURST.pods} run`];
    });
    const joined = this.#gather((count, pool) => ["cluster", `${count} new nodes of ${pool} are Ready`]);
    this.cluster.on<Pod>("Pod", ({ object, previous = {} }) => {
      if (object.status?.conditions?.[0]?.reason === "Unschedulable") refused("");
      if (isReady(object) && !isReady(previous)) started("");
    });
    this.cluster.on<Node>("Node", ({ object, previous = {} }) => {
      const pool = this.checker.ledger.poolOf(object.metadata.name);
      if (pool && isReady(object) && !isReady(previous)) joined(pool.spec.name);
    });
  }

  /** Makes one line of what happens many times at once. */
  #gather(describe: (count: number, subject: string) => [Line["speaker"], string]): (subject: string) => void {
    const counts = new Map<string, number>();
    const flush = coalesce(this.clock, () => {
      for (const [subject, count] of counts) this.#say(...describe(count, subject));
      counts.clear();
    });
    return (subject) => {
      counts.set(subject, (counts.get(subject) ?? 0) + 1);
      flush();
    };
  }

  #say(speaker: Line["speaker"], text: string): void {
    this.#tell({ sinceStartMs: this.clock.now() - this.#startMs, speaker, text });
  }
}

export function seconds(ms: number): string {
  return `${(ms / SECOND_MS).toFixed(1)} s`;
}

function launches(count: number): string {
  return count === 1 ? "a launch" : `${count} launches`;
}
