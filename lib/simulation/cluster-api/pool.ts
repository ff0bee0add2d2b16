import type { Node } from "kubernetes-types/core/v1.d.ts";
import type { Behaviour, PoolSpec, SimulatedMachine, SimulatedPool, Site } from "../cloud.ts";
import { isReady } from "../kubernetes/eviction.ts";
import type { KubeObject, Stored } from "../kubernetes/object.ts";
import type { Change, ObjectStore } from "../kubernetes/store.ts";
import {
  apiOf,
  CLUSTER_NAME,
  type Dialect,
  failedStatus,
  machineManifest,
  machineSetManifest,
  registrationOf,
  scalableManifest,
} from "./manifests.ts";

/** How long a Machine lingers while its infrastructure is deleted. */
const DELETION_MS = 5000;

export interface Settings extends Dialect {
  /** From a change to the controllers acting on it. */
  lagMs: number;
  failuresShowAs: "phase" | "condition";
  /** When false, a MachinePool lists its instances only in `providerIDList`. */
  poolMachines: boolean;
  /** Whether an unhealthy Machine ranks as high as a marked one, as in older releases. */
  marksTie: boolean;
}

type Actor = "api" | "person";
type Scalable = { spec: { replicas: number } };

interface Member extends SimulatedMachine {
  /** Whether it draws on the stock and the quota. */
  hasInstance: boolean;
  providerId?: string;
}

/** One scalable object, with the controllers and the infrastructure that serve it. */
export class ClusterApiPool implements SimulatedPool {
  readonly kind = "cluster-api";
  readonly id: string;
  readonly spec: PoolSpec;
  readonly behaviour: Behaviour;
  /** Of the scalable object, in the simulated API server. */
  readonly key: string;
  readonly machines: Member[] = [];
  target: number;
  /** When false, replicas outnumber Machines, as when a preflight check fails. */
  createsMachines = true;
  readonly #site: Site;
  readonly #api: ObjectStore;
  readonly #settings: Settings;
  readonly #owner: Stored;
  #resizedBy: Actor = "person";
  #serial = 0;
  #due = false;

  constructor(site: Site, api: ObjectStore, settings: Settings, spec: PoolSpec, behaviour: Behaviour) {
    [this.#site, this.#api, this.#settings, this.spec, this.behaviour] = [site, api, settings, spec, behaviour];
    this.key = this.#keyOf(spec.name);
    this.id = `${settings.kind}/${this.key}`;
    this.target = spec.size ?? 0;
    const object = api.create(scalableManifest(settings, spec));
    this.#owner = settings.kind === "MachineDeployment" ? api.create(machineSetManifest(object)) : object;
    while (this.machines.length < this.target) this.#boot(this.#create(), true);
    this.#report();
    api.on<Scalable>(
      settings.kind,
      (change) => change.object.metadata.uid === object.metadata.uid && this.#onScalable(change),
    );
    api.on("Machine", (change) => this.#onMachine(change));
    api.on("Cluster", () => this.#wake());
  }

  resizeByHand(target: number): void {
    this.#api.patch(this.#settings.kind, this.key, { spec: { replicas: target } });
  }

  deleteByHand(): void {
    this.#api.remove(this.#settings.kind, this.key);
  }

  #onScalable({ type, object, call }: Change<Scalable>): void {
    const by = call ? "api" : "person";
    const [from, to] = [this.target, object.spec.replicas];
    if (type === "DELETED") {
      this.target = 0;
      for (const member of this.machines) this.#terminate(member, false, by);
      this.#api.remove(this.#owner.kind, this.#keyOf(this.#owner.metadata.name));
      return this.#site.record({ pool: this, kind: "pool-deleted", by });
    }
    if (from !== to) {
      [this.target, this.#resizedBy] = [to, by];
      this.#site.record({ pool: this, kind: "resized", from, to, by });
    } else if (call) this.#site.record({ pool: this, kind: "written", what: call });
    this.#wake();
  }

  #onMachine({ object: { metadata }, call }: Change): void {
    if (metadata.ownerReferences?.[0]?.uid !== this.#owner.metadata.uid) return;
    if (call) this.#site.record({ pool: this, kind: "written", what: `${call} ${metadata.name}` });
    const member = metadata.deletionTimestamp && this.machines.find(({ nodeName }) => nodeName === metadata.name);
    if (member) this.#terminate(member, true, call ? "api" : "person");
  }

  #wake(): void {
    if (this.#due) return;
    this.#due = true;
    this.#site.clock.after(this.#settings.lagMs, () => {
      this.#due = false;
      if (this.#isReconciled()) this.#reconcile();
    });
  }

  #isReconciled(): boolean {
    const object = this.#api.get(this.#settings.kind, this.key);
    const cluster = this.#api.get<{ spec?: { paused?: boolean } }>("Cluster", this.#keyOf(CLUSTER_NAME));
    const paused = `${apiOf(this.#settings).group}/paused` in (object?.metadata.annotations ?? {});
    return object !== undefined && !paused && !cluster?.spec?.paused;
  }

  #reconcile(): void {
    // Cluster API counts a Machine until it is gone; OpenShift, only until its deletion starts.
    const counted = this.machines.filter(({ state }) => state !== "leaving" || this.#settings.flavour !== "openshift");
    for (let count = counted.length; count < this.target && this.createsMachines; count++) this.#launch(this.#create());
    const victims = counted
      .map((member) => ({ member, rank: this.#deleteRank(member) }))
      .sort((a, b) => a.rank - b.rank || (a.member.nodeName < b.member.nodeName ? -1 : 1))
      .slice(0, Math.max(0, counted.length - this.target));
    for (const { member } of victims) this.#terminate(member, this.#isMarked(member), this.#resizedBy);
    this.#report();
  }

  /** Lowest first: deleting, marked, without a healthy node, the rest. */
  #deleteRank(member: Member): number {
    if (member.state === "leaving") return 0;
    if (this.#isMarked(member)) return 1;
    const node = this.#api.get<Node>("Node", member.nodeName);
    const machine = this.#api.get<Pick<Node, "status">>("Machine", this.#keyOf(member.nodeName));
    const isAiling = machine?.status?.conditions?.some(({ status }) => status === "False");
    if (member.registered && !isAiling && (!node || isReady(node))) return 3;
    return this.#settings.marksTie ? 1 : 2;
  }

  #isMarked({ nodeName }: Member): boolean {
    const annotations = this.#api.get("Machine", this.#keyOf(nodeName))?.metadata.annotations ?? {};
    return `${apiOf(this.#settings).group}/delete-machine` in annotations;
  }

  #create(): Member {
    const name = `${this.spec.name}-${this.#serial++}`;
    const id = this.#settings.flavour === "openshift" ? this.#keyOf(name) : name;
    const member: Member = { id, nodeName: name, state: "booting", registered: false, hasInstance: false };
    this.machines.push(member);
    if (this.#settings.kind !== "MachinePool" || this.#settings.poolMachines) {
      const manifest = machineManifest(this.#owner, name);
      const metadata = { ...manifest.metadata, finalizers: ["machine.cluster.x-k8s.io"] };
      this.#api.create<KubeObject>({ ...manifest, metadata, status: { phase: "Provisioning" } });
    }
    return member;
  }

  #launch(member: Member): void {
    const { stock, quota, bootMs, failAfterMs, registers } = this.behaviour;
    const used = this.machines.filter(({ hasInstance }) => hasInstance).length;
    const cause = used >= quota ? "quota" : used >= stock ? "capacity" : undefined;
    member.hasInstance = !cause;
    this.#site.clock.after(cause ? failAfterMs : bootMs, () => {
      if (member.state !== "booting") return;
      if (cause) {
        member.state = "failed";
        this.#site.record({ pool: this, kind: "launch-failed", cause });
        this.#patch(member, { status: failedStatus(this.#settings, cause, this.#settings.failuresShowAs === "phase") });
      } else this.#boot(member, registers);
      this.#report();
    });
  }

  #boot(member: Member, registers: boolean): void {
    const node = registrationOf(this.#settings, this.spec, member.nodeName);
    Object.assign(member, { state: "running", hasInstance: true, registered: registers, providerId: node.providerId });
    this.#patch(member, { spec: { providerID: node.providerId }, status: { phase: "Provisioned" } });
    if (!registers) return;
    this.#site.registerNode(node);
    this.#patch(member, { status: { phase: "Running", nodeRef: { name: node.name } } });
  }

  #terminate(member: Member, named: boolean, by: Actor): void {
    if (member.state === "leaving") return;
    this.#site.record({ pool: this, kind: "terminated", machine: { ...member }, named, by });
    member.state = "leaving";
    const key = this.#keyOf(member.nodeName);
    if (this.#api.get("Machine", key)) this.#api.terminate("Machine", key);
    this.#patch(member, { status: { phase: "Deleting" } });
    this.#wake();
    this.#site.clock.after(DELETION_MS, () => {
      this.machines.splice(this.machines.indexOf(member), 1);
      if (member.registered) this.#site.unregisterNode(member.nodeName);
      this.#api.remove("Machine", key);
      this.#report();
      this.#wake();
    });
  }

  #report(): void {
    const { kind } = this.#settings;
    if (!this.#api.get(kind, this.key)) return;
    const status = { replicas: this.machines.length };
    const providerIDList = this.machines.flatMap(({ state, providerId }) => (state !== "leaving" && providerId) || []);
    this.#api.patch(kind, this.key, { status, spec: kind === "MachinePool" ? { providerIDList } : undefined });
    if (kind !== "MachineDeployment") return;
    this.#api.patch("MachineSet", this.#keyOf(this.#owner.metadata.name), { status, spec: { replicas: this.target } });
  }

  #patch({ nodeName }: Member, patch: object): void {
    if (this.#api.get("Machine", this.#keyOf(nodeName))) this.#api.patch("Machine", this.#keyOf(nodeName), patch);
  }

  #keyOf(name: string): string {
    return `${apiOf(this.#settings).namespace}/${name}`;
  }
}
