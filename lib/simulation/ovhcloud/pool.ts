import { MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import type { Behaviour, PoolSpec, SimulatedMachine, SimulatedPool } from "../cloud.ts";
import type { Flavor } from "./flavors.ts";
import type { Project } from "./project.ts";
import { registrationOf } from "./registration.ts";
import { randomHex, randomUuid } from "./wire.ts";

const LEAVE_MS = 5 * SECOND_MS;
const LINGER_MS = 10 * MINUTE_MS;
const RELAUNCH_MS = 30 * SECOND_MS;

export type Actor = "api" | "person" | "cloud";

export interface Template {
  metadata: { labels: Record<string, string>; annotations: Record<string, string>; finalizers: string[] };
  spec: { taints: { key: string; value: string; effect: string }[]; unschedulable: boolean };
}

/** What a person can set in the control panel. A scenario may change it at any time. */
export interface PoolOptions {
  minNodes: number;
  maxNodes: number;
  autoscale: boolean;
  monthlyBilled: boolean;
  antiAffinity: boolean;
  availabilityZones: string[];
  attachFloatingIps: { enabled: boolean } | null;
  template: Template;
}

export interface OvhMachine extends SimulatedMachine {
  status: string;
  /** Null until OpenStack has made the VM. */
  instanceId: string | null;
  createdAtMs: number;
  deployedAtMs?: number;
  /** Set on a launch that is going to fail, or has. */
  shortage?: "capacity" | "quota";
  /** A launch of which the API shows no record. */
  hidden?: boolean;
  cancel?: () => void;
}

export interface PoolBirth {
  id: string;
  uuid: string;
  spec: PoolSpec;
  flavor: Flavor;
  options: PoolOptions;
  behaviour: Behaviour;
}

export class OvhPool implements SimulatedPool {
  readonly kind = "ovhcloud";
  readonly id: string;
  /** The API's id, which differs from `id` for a pool that Spillway created. */
  readonly uuid: string;
  readonly spec: PoolSpec;
  readonly flavor: Flavor;
  readonly options: PoolOptions;
  readonly behaviour: Behaviour;
  readonly createdAtMs: number;
  target = 0;
  /** Shown in place of the status that follows from its nodes. */
  forcedStatus?: string;
  /** Removed nodes that the API still lists. */
  readonly lingering = new Set<OvhMachine>();
  readonly #project: Project;
  readonly #all = new Set<OvhMachine>();
  readonly #live = new Set<OvhMachine>();

  constructor(project: Project, birth: PoolBirth) {
    this.#project = project;
    this.id = birth.id;
    this.uuid = birth.uuid;
    this.spec = birth.spec;
    this.flavor = birth.flavor;
    this.options = birth.options;
    this.behaviour = birth.behaviour;
    this.createdAtMs = project.site.clock.now();
  }

  get machines(): OvhMachine[] {
    return [...this.#all].filter(({ hidden }) => !hidden);
  }

  /** The machines that use stock and quota. */
  get liveCount(): number {
    return this.#live.size;
  }

  get status(): string {
    if (this.forcedStatus) return this.forcedStatus;
    const all = [...this.#all];
    if (all.some(({ state }) => state === "leaving")) return "DOWNSCALING";
    return all.some(({ status }) => status !== "READY") ? "UPSCALING" : "READY";
  }

  quotaRoom(): { count: number; error: string } {
    const shared = this.#project.room(this.flavor);
    const own = this.behaviour.quota - this.liveCount;
    return own < shared.count ? { count: own, error: "InsufficientInstancesQuota" } : shared;
  }

  /** For the machines that a scenario starts with. */
  startWith(size: number): void {
    this.target = size;
    for (let made = 0; made < size; made++) {
      const machine = this.#add();
      this.#live.add(machine);
      machine.instanceId = this.#uuid();
      this.#join(machine);
    }
  }

  resize(target: number, by: Actor, named: readonly OvhMachine[] = []): void {
    const from = this.target;
    this.target = target;
    if (target !== from) this.#project.site.record({ pool: this, kind: "resized", from, to: target, by });
    for (const machine of named) this.#terminate(machine, true, by);
    const staying = [...this.#all].filter(({ state }) => state !== "leaving");
    const surplus = staying.length - target;
    if (surplus > 0) for (const machine of this.#victims(staying, surplus)) this.#terminate(machine, false, by);
    for (let missing = -surplus; missing > 0; missing--) this.#launch(this.#add());
  }

  resizeByHand(target: number): void {
    // The control panel widens a bound that a new size passes.
    this.options.minNodes = Math.min(this.options.minNodes, target);
    this.options.maxNodes = Math.max(this.options.maxNodes, target);
    this.resize(target, "person");
  }

  deleteByHand(): void {
    this.delete("person");
  }

  delete(by: "api" | "person"): void {
    if (this.forcedStatus === "DELETING") return;
    const { site, pools } = this.#project;
    this.forcedStatus = "DELETING";
    this.target = 0;
    for (const machine of this.#all) if (machine.state !== "leaving") this.#terminate(machine, false, by);
    site.record({ pool: this, kind: "pool-deleted", by });
    site.clock.after(LEAVE_MS, () => pools.splice(pools.indexOf(this), 1));
  }

  /** The oldest working node stands for the busiest. A launch without a record is always dropped first. */
  #victims(staying: OvhMachine[], count: number): OvhMachine[] {
    const busyFirst = this.#project.settings.unnamedShrink === "busy-first";
    const rank = ({ hidden, registered }: OvhMachine): number => (hidden ? 0 : registered === busyFirst ? 1 : 2);
    return staying.sort((one, other) => rank(one) - rank(other)).slice(0, count);
  }

  #add(): OvhMachine {
    const { site } = this.#project;
    const machine: OvhMachine = {
      id: this.#uuid(),
      nodeName: `${this.spec.name}-node-${randomHex(() => site.random(), 6)}`,
      state: "booting",
      registered: false,
      status: "INSTALLING",
      instanceId: null,
      createdAtMs: site.clock.now(),
    };
    this.#all.add(machine);
    return machine;
  }

  #shortage(): OvhMachine["shortage"] {
    if (this.quotaRoom().count < 1) return "quota";
    return this.liveCount >= this.behaviour.stock ? "capacity" : undefined;
  }

  #launch(machine: OvhMachine): void {
    const cause = this.#shortage();
    machine.shortage = cause;
    machine.hidden = cause === "capacity" && this.#project.settings.outOfStock === "no-record";
    if (cause) return this.#later(machine, this.behaviour.failAfterMs, () => this.#fail(machine, cause));
    const { bootMs, registers } = this.behaviour;
    const vmMs = Math.floor(bootMs / 3);
    machine.state = "booting";
    this.#live.add(machine);
    this.#later(machine, vmMs, () => {
      machine.instanceId = this.#uuid();
      this.#later(machine, bootMs - vmMs, () => (registers ? this.#join(machine) : (machine.state = "running")));
    });
  }

  #fail(machine: OvhMachine, cause: "capacity" | "quota"): void {
    machine.state = "failed";
    this.#project.site.record({ pool: this, kind: "launch-failed", cause });
    if (cause === "quota") machine.status = "USER_QUOTA_ERROR";
    else if (this.#project.settings.outOfStock === "error") machine.status = "FLAVOR_OUT_OF_STOCK_ERROR";
    else this.#awaitStock(machine);
  }

  /** A launch that shows no error is still wanted, and arrives late if stock returns. */
  #awaitStock(machine: OvhMachine): void {
    this.#later(machine, RELAUNCH_MS, () => (this.#shortage() ? this.#awaitStock(machine) : this.#launch(machine)));
  }

  #join(machine: OvhMachine): void {
    const { site, settings } = this.#project;
    Object.assign(machine, { state: "running", registered: true, status: "READY", deployedAtMs: site.clock.now() });
    site.registerNode(registrationOf({ ...this.options, name: this.spec.name }, this.flavor, settings.region, machine));
  }

  #terminate(machine: OvhMachine, named: boolean, by: Actor): void {
    const { site, settings } = this.#project;
    machine.cancel?.();
    this.#live.delete(machine);
    if (machine.hidden) return void this.#all.delete(machine);
    site.record({ pool: this, kind: "terminated", machine, named, by });
    machine.state = "leaving";
    machine.status = "DELETING";
    site.clock.after(LEAVE_MS, () => {
      this.#all.delete(machine);
      if (machine.registered) site.unregisterNode(machine.nodeName);
      if (settings.removedNode === "absent") return;
      machine.status = "DELETED";
      this.lingering.add(machine);
      site.clock.after(LINGER_MS, () => this.lingering.delete(machine));
    });
  }

  #later(machine: OvhMachine, ms: number, step: () => void): void {
    machine.cancel = this.#project.site.clock.after(ms, step);
  }

  #uuid(): string {
    return randomUuid(() => this.#project.site.random());
  }
}
