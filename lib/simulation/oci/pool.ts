import { MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import type { Behaviour, PoolSpec, SimulatedMachine, SimulatedPool } from "../cloud.ts";
import type { OciKind } from "./options.ts";
import { registrationOf } from "./registration.ts";
import type { Shape } from "./shapes.ts";
import type { Tenancy } from "./tenancy.ts";
import { KEPT_MS, type Shortage, type WorkRequest, workRequestError } from "./work-requests.ts";

const BATCH = 20;
const LEAVE_MS = 30 * SECOND_MS;
/** From a lowered size to OCI's choice of victims. */
const CHOOSE_MS = MINUTE_MS;
/** From a work request's first error to its end. */
const WIND_UP_MS = 20 * SECOND_MS;

export interface OciPoolSpec extends PoolSpec {
  kind?: OciKind;
  shape?: string;
  /** In place of `zone`. */
  zones?: number[];
  bootVolumeGb?: number;
  /** These three are for OKE. */
  preemptible?: boolean;
  nativePods?: boolean;
  clusterId?: string;
}

export interface Machine extends SimulatedMachine {
  domain: string;
  createdAtMs: number;
}

/** A launch that gets no machine. Only OKE lists it. */
export interface Unborn extends Pick<Machine, "id" | "nodeName" | "domain"> {
  cause: Shortage;
  failed: boolean;
}

export interface Definition {
  /** The provider's id for a pool that it creates, where that is not the OCID. */
  id?: string;
  kind: OciKind;
  spec: OciPoolSpec;
  shape: Shape;
  domains: string[];
  behaviour: Behaviour;
  /** The fields that the API shows back as it was given them. */
  fields: Record<string, unknown>;
}

type Actor = "api" | "person" | "cloud";

/** An instance pool or an OKE node pool, as it goes on in time. */
export class OciPool implements SimulatedPool {
  readonly id: string;
  readonly ocid: string;
  readonly kind: OciKind;
  readonly spec: OciPoolSpec;
  readonly shape: Shape;
  readonly domains: readonly string[];
  readonly behaviour: Behaviour;
  readonly fields: Record<string, unknown>;
  target = 0;
  machines: Machine[] = [];
  unborn: Unborn[] = [];
  /** The last to have left, which lists go on showing. */
  departed: Machine[] = [];
  workRequests: WorkRequest[] = [];
  deletion?: "under-way" | "done";
  /** Whether OCI's own autoscaler is set up for it. */
  autoscaled = false;
  /** When a launch last found no host. */
  stockOutAtMs = -Infinity;
  readonly #tenancy: Tenancy;
  #updates = 0;
  #serial = 0;
  #failures = 0;
  #gaveUp = false;
  readonly #timers = new Map<"retry" | "give-up" | "choose", () => void>();

  constructor(tenancy: Tenancy, { id, kind, spec, shape, domains, behaviour, fields }: Definition) {
    this.#tenancy = tenancy;
    this.ocid = tenancy.ocid(kind === "oke-node-pool" ? "nodepool" : "instancepool");
    this.id = id ?? this.ocid;
    this.kind = kind;
    this.spec = spec;
    this.shape = shape;
    this.domains = domains;
    this.behaviour = behaviour;
    this.fields = fields;
  }

  get staying(): Machine[] {
    return this.machines.filter(({ state }) => state !== "leaving");
  }

  /** The next removal has to wait. */
  get removing(): boolean {
    return this.#tenancy.settings.removeAfterRemove === "refused" && this.staying.length < this.machines.length;
  }

  /** SCALING or UPDATING. */
  get busy(): boolean {
    const unsettled = this.staying.length !== this.target && !this.#gaveUp;
    return unsettled || this.removing || this.machines.some(({ state }) => state === "booting");
  }

  get etag(): string {
    if (this.#tenancy.settings.etagChanges === "on-update") return `${this.#updates}`;
    return [this.#updates, this.#serial, this.machines.length, this.busy].join("-");
  }

  startWith(size: number): void {
    this.target = size;
    while (this.machines.length < size) this.#boot(this.#add(), true);
  }

  resize(target: number, by: Actor): void {
    // Assumed, not documented: an update that changes nothing makes OKE try its failed launches again.
    const retry = this.kind === "oke-node-pool" && target === this.target;
    this.#setTarget(target, by);
    const { okeShrinkTakes, okeFailure } = this.#tenancy.settings;
    // Launches that are not listed are not among the entries that OKE chooses from.
    const listed = this.kind === "oke-node-pool" && okeFailure !== "work-request";
    if (!listed || okeShrinkTakes === "failed") this.#dropUnborn();
    if (this.#surplus() > 0) this.#after("choose", CHOOSE_MS, () => this.#shed(by));
    this.#fill(retry);
  }

  remove(id: string, decrement: boolean): void {
    const machine = this.staying.find((each) => each.id === id);
    this.unborn = this.unborn.filter((each) => each.id !== id);
    this.#setTarget(decrement ? this.target - 1 : this.target, "api");
    if (machine) this.#terminate(machine, true, "api");
    if (!decrement) this.#fill();
  }

  delete(by: "api" | "person"): void {
    if (this.deletion) return;
    const { site } = this.#tenancy;
    this.deletion = "under-way";
    this.target = 0;
    this.unborn = [];
    for (const cancel of this.#timers.values()) cancel();
    for (const machine of this.staying) this.#terminate(machine, false, by);
    site.record({ pool: this, kind: "pool-deleted", by });
    site.clock.after(LEAVE_MS, () => (this.deletion = "done"));
  }

  resizeByHand(target: number): void {
    if (!this.deletion) this.resize(target, "person");
  }

  deleteByHand(): void {
    this.delete("person");
  }

  addWorkRequest(operationType: string, status: WorkRequest["status"] = "SUCCEEDED"): WorkRequest {
    const nowMs = this.#tenancy.site.clock.now();
    const id = this.#tenancy.ocid(this.kind === "oke-node-pool" ? "clustersworkrequest" : "coreservicesworkrequest");
    const request: WorkRequest = { id, operationType, status, acceptedAtMs: nowMs, errors: [] };
    if (status === "SUCCEEDED") request.finishedAtMs = nowMs;
    this.workRequests = [...this.workRequests.filter(({ acceptedAtMs }) => nowMs - acceptedAtMs < KEPT_MS), request];
    return request;
  }

  #setTarget(to: number, by: Actor): void {
    const from = this.target;
    this.#updates++;
    this.target = to;
    if (to === from) return;
    this.#tenancy.site.record({ pool: this, kind: "resized", from, to, by });
    if (to < from) return;
    this.#failures = 0;
    this.#gaveUp = false;
    this.#timers.get("give-up")?.();
    this.#timers.delete("give-up");
  }

  #surplus(): number {
    return this.staying.length + this.unborn.length - this.target;
  }

  #dropUnborn(): void {
    const failedFirst = this.unborn.toSorted((a, b) => Number(b.failed) - Number(a.failed));
    this.unborn = failedFirst.slice(Math.max(0, this.#surplus()));
  }

  #shed(by: Actor): void {
    for (const machine of this.staying.slice(0, Math.max(0, this.#surplus()))) this.#terminate(machine, false, by);
    this.#dropUnborn();
  }

  /** Launches what is missing. Launches that have failed are tried again with it, unless the size was just lowered. */
  #fill(retry = false): void {
    if (retry) this.unborn = this.unborn.filter(({ failed }) => !failed);
    for (let missing = -this.#surplus(); missing > 0; missing -= BATCH) this.#launch(Math.min(missing, BATCH), missing);
  }

  #launch(count: number, missing: number): void {
    const { site, settings } = this.#tenancy;
    const { stock, quota, bootMs, failAfterMs } = this.behaviour;
    const room = Math.max(0, Math.min(stock, quota) - this.staying.length);
    const granted = room < missing && settings.fulfilment === "nothing" ? 0 : Math.min(room, count);
    const oke = this.kind === "oke-node-pool";
    const request = this.addWorkRequest(oke ? "NODEPOOL_RECONCILE" : "LaunchInstancesInPool", "IN_PROGRESS");
    const machines = Array.from({ length: granted }, () => this.#add());
    site.clock.after(bootMs, () => {
      for (const machine of machines) this.#boot(machine, this.behaviour.registers);
      if (granted === count) this.#finish(request, "SUCCEEDED");
    });
    if (granted === count) return;
    const cause: Shortage = quota < stock ? "quota" : "capacity";
    const unborn = Array.from({ length: count - granted }, () => ({ ...this.#name(), cause, failed: false }));
    this.unborn.push(...unborn);
    site.clock.after(failAfterMs, () => this.#fail(request, unborn, cause));
    if (!this.#timers.has("give-up")) this.#after("give-up", settings.givesUpAfterMs, () => this.#giveUp());
  }

  #fail(request: WorkRequest, launched: readonly Unborn[], cause: Shortage): void {
    const { site, settings } = this.#tenancy;
    const wanted = launched.filter((each) => this.unborn.includes(each));
    if (wanted.length === 0) return this.#finish(request, "CANCELED");
    const shown = this.kind === "oke-node-pool" ? settings.okeFailure : "work-request";
    for (const each of wanted) each.failed = true;
    if (cause === "capacity") this.stockOutAtMs = site.clock.now();
    site.record({ pool: this, kind: "launch-failed", cause });
    if (shown !== "node-error") {
      request.errors.push({ ...workRequestError(cause, wanted.length, settings), atMs: site.clock.now() });
    }
    if (shown === "node-error") this.#finish(request, "SUCCEEDED");
    else if (settings.errorsShow === "once-failed") this.#finish(request, "FAILED");
    else site.clock.after(WIND_UP_MS, () => this.#finish(request, "FAILED"));
    if (settings.retries === "none" || this.#gaveUp) return;
    const waitMs = settings.retries === "quick" ? 25 * SECOND_MS : 2 ** Math.min(this.#failures++, 4) * MINUTE_MS;
    this.#after("retry", waitMs, () => this.#fill(true));
  }

  /** An instance pool settles for what it got. An OKE pool keeps its size. */
  #giveUp(): void {
    if (this.staying.length >= this.target) return;
    this.#timers.get("retry")?.();
    if (this.kind === "oci-instance-pool") this.resize(this.staying.length, "cloud");
    else this.#gaveUp = true;
  }

  #finish(request: WorkRequest, status: WorkRequest["status"]): void {
    Object.assign(request, { status, finishedAtMs: this.#tenancy.site.clock.now() });
  }

  #name(): Pick<Machine, "id" | "nodeName" | "domain"> {
    const counts = this.domains.map((domain) => this.staying.filter((each) => each.domain === domain).length);
    const domain = this.domains[counts.indexOf(Math.min(...counts))] ?? "";
    const nodeName = `${this.spec.name}-${this.ocid.slice(-4)}-${this.#serial++}`;
    return { id: this.#tenancy.ocid("instance"), nodeName, domain };
  }

  #add(): Machine {
    const createdAtMs = this.#tenancy.site.clock.now();
    const machine: Machine = { ...this.#name(), state: "booting", registered: false, createdAtMs };
    this.machines.push(machine);
    return machine;
  }

  #boot(machine: Machine, registers: boolean): void {
    if (machine.state !== "booting") return;
    machine.state = "running";
    machine.registered = registers;
    if (registers) this.#tenancy.site.registerNode(registrationOf(this, machine, this.#tenancy.settings.region));
  }

  #terminate(machine: Machine, named: boolean, by: Actor): void {
    const { site } = this.#tenancy;
    site.record({ pool: this, kind: "terminated", machine, named, by });
    machine.state = "leaving";
    site.clock.after(LEAVE_MS, () => {
      this.machines = this.machines.filter((each) => each !== machine);
      this.departed = [machine];
      if (machine.registered) site.unregisterNode(machine.nodeName);
    });
  }

  #after(timer: "retry" | "give-up" | "choose", ms: number, step: () => void): void {
    this.#timers.get(timer)?.();
    this.#timers.set(timer, this.#tenancy.site.clock.after(ms, step));
  }
}
