import type { Hono } from "hono";
import type { Config } from "../config/schema.ts";
import { createApp } from "../http/app.ts";
import { MINUTE_MS } from "../model/duration.ts";
import { type Clock, type LogEntry, messageOf, sleep } from "../platform/platform.ts";
import { type Cluster, connectCluster } from "../reconcile/cluster.ts";
import { listen, LISTEN_MS } from "../reconcile/listen.ts";
import type { Queue } from "../reconcile/queue.ts";
import { reconcile } from "../reconcile/reconcile.ts";
import { simulatedPlatform } from "./network.ts";
import { Process } from "./process.ts";
import { SimulatedQueue } from "./queue.ts";
import type { Wire } from "./wire.ts";

const INVOCATION_MS = 2 * MINUTE_MS;

type Role = "reconcile" | "listen" | "webhook" | "command";

interface Instance {
  role: Role;
  process: Process;
  cluster: Promise<Cluster>;
  /** Sending takes a moment, and a dead function sends nothing. */
  queue: Queue;
  app?: Hono;
}

export interface Host {
  clock: Clock;
  wire: Wire;
  readonly config: Config;
  random(): number;
}

/** The real functions on a serverless platform: an instance serves one invocation at a time, and stays warm after. */
export class Functions {
  readonly queue: SimulatedQueue;
  readonly logs: (LogEntry & { atMs: number; process: string })[] = [];
  /** What invocations threw. */
  readonly errors: unknown[] = [];
  /** How far the next new instance's clock is off. */
  nextSkewMs: () => number = () => 0;
  readonly #host: Host;
  readonly #busy = new Set<Instance>();
  #warm: Instance[] = [];
  #started = 0;
  #generation = 0;
  #cancelTick = (): void => {};

  constructor(host: Host) {
    this.#host = host;
    this.queue = new SimulatedQueue(host.clock, (wakes) =>
      this.#trigger("reconcile", (cluster, { queue, process }) =>
        reconcile(cluster, queue, wakes, process.now() + INVOCATION_MS),
      ),
    );
  }

  /** The invocations that are under way. */
  get running(): Process[] {
    return [...this.#busy].map(({ process }) => process);
  }

  /** Fires the schedule now and each minute from now on. */
  start(): void {
    const { clock, config } = this.#host;
    this.stop();
    this.#cancelTick = clock.after(MINUTE_MS, () => this.start());
    this.wake("schedule");
    if (!config.listen) return;
    void this.#trigger("listen", (cluster, { queue, process }) => listen(cluster, queue, process.now() + LISTEN_MS));
  }

  /** Ends the schedule. What is running or queued carries on. */
  stop(): void {
    this.#cancelTick();
  }

  wake(cause: "schedule" | "webhook" = "webhook"): void {
    const { clock, config } = this.#host;
    void this.queue.send({ cluster: config.cluster.name, cause, atMs: clock.now(), hops: 0 });
  }

  /** Every later invocation starts with nothing in memory, and reads the config again. */
  coldStart(): void {
    this.#warm = [];
    this.#generation++;
  }

  killAll(): void {
    for (const process of this.running) process.kill();
    this.coldStart();
  }

  /** Sends a request to the webhook function. */
  serve(request: Request): Promise<Response> {
    return this.#invoke("webhook", async (cluster, instance) => {
      instance.app ??= createApp([cluster], cluster.platform, instance.queue);
      return instance.app.fetch(request);
    });
  }

  /** Runs anything that a command could, such as `preview`. */
  command<Value>(work: (cluster: Cluster, deadlineMs: number) => Promise<Value>): Promise<Value> {
    return this.#invoke("command", (cluster, { process }) => work(cluster, process.now() + INVOCATION_MS));
  }

  async #trigger(role: Role, work: (cluster: Cluster, instance: Instance) => Promise<void>): Promise<boolean> {
    try {
      await this.#invoke(role, work);
      return true;
    } catch (error) {
      this.errors.push(error);
      this.logs.push({ atMs: this.#host.clock.now(), process: role, level: "error", message: messageOf(error) });
      return false;
    }
  }

  async #invoke<Value>(role: Role, work: (cluster: Cluster, instance: Instance) => Promise<Value>): Promise<Value> {
    const index = this.#warm.findLastIndex((instance) => instance.role === role);
    const instance = (index >= 0 && this.#warm.splice(index, 1)[0]) || this.#launch(role);
    const generation = this.#generation;
    const { death, name } = instance.process;
    let onDeath = (): void => {};
    this.#busy.add(instance);
    try {
      return await new Promise<Value>((resolve, reject) => {
        onDeath = () => reject(new Error(`${name} was killed`));
        death.addEventListener("abort", onDeath);
        instance.cluster.then((cluster) => work(cluster, instance)).then(resolve, reject);
      });
    } finally {
      death.removeEventListener("abort", onDeath);
      this.#busy.delete(instance);
      if (!death.aborted && generation === this.#generation) this.#warm.push(instance);
    }
  }

  #launch(role: Role): Instance {
    const host = this.#host;
    const process = new Process(`${role}-${++this.#started}`, host.clock, this.nextSkewMs());
    const platform = simulatedPlatform(host.wire.fetchFor(process), process, {
      random: () => host.random(),
      log: (entry) => this.logs.push({ ...entry, atMs: host.clock.now(), process: process.name }),
    });
    const queue: Queue = { send: (wake, delayMs) => sleep(process, 1).then(() => this.queue.send(wake, delayMs)) };
    return { role, process, queue, cluster: connectCluster(host.config, platform) };
  }
}
