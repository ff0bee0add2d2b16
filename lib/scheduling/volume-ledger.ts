import type { Pod } from "../model/pod.ts";
import type { MisfitReason, Note } from "../model/reasons.ts";
import type { Storage } from "../model/storage.ts";
import { attachmentOf, type Mount, mountsOf } from "./claims.ts";
import type { Host } from "./host.ts";
import { bump, entry } from "./maps.ts";
import { type Binding, bindClaims } from "./volume-binding.ts";

/** What became of claims' bindings, by `namespace/name`; undefined is no binding. */
export type Rebinding = ReadonlyMap<string, Binding | undefined>;

/** One driver's volumes on one host, by id. */
interface Attached {
  limit: number;
  /** How many pods use each. */
  inUse: Map<string, number>;
  /** Those with a VolumeAttachment, which take a slot even when no pod is left that uses them. */
  recorded: string[];
  full: Note<"volume-limit">;
}

const IN_USE: Note<MisfitReason> = {
  reason: "volume-unavailable",
  detail: "Another pod uses its ReadWriteOncePod claim",
};

/** Which claims the placed pods use, what they have attached, and the bindings that their placement has settled. */
export class VolumeLedger {
  readonly bindings = new Map<string, Binding>();
  readonly taken = new Set<Binding>();
  readonly #storage: Storage;
  readonly #users = new Map<string, number>();
  readonly #attached = new WeakMap<Host, Map<string, Attached>>();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  count(pod: Pod, host: Host, change: 1 | -1): void {
    for (const { key, attachment } of mountsOf(pod, this.#storage).all) {
      bump(this.#users, key, change);
      if (!attachment) continue;
      const attached = this.#attachedTo(host, attachment.driver);
      if (attached) bump(attached.inUse, attachment.id, change);
    }
  }

  /** The bindings that placing the pod settles. */
  bindingsFor(pod: Pod, { node }: Host): Rebinding {
    const chosen = new Map<string, Binding>();
    // A pod that is really on this node is past the scheduler's choosing.
    if (pod.nodeName !== node.name) bindClaims(mountsOf(pod, this.#storage).all, node, this.#storage, this, chosen);
    return chosen;
  }

  /** The bindings that lapse now that the pod has gone. */
  lapsedAfter(pod: Pod): Rebinding {
    const unused = mountsOf(pod, this.#storage).all.filter(({ key }) => !this.#users.has(key));
    return new Map(unused.map(({ key }) => [key, undefined]));
  }

  /** Returns the change that undoes it. */
  rebind(changes: Rebinding): Rebinding {
    const before = new Map<string, Binding | undefined>();
    for (const [key, binding] of changes) {
      const old = this.bindings.get(key);
      before.set(key, old);
      if (old !== undefined) this.taken.delete(old);
      if (binding === undefined) this.bindings.delete(key);
      else this.bindings.set(key, binding);
      if (typeof binding === "object") this.taken.add(binding);
    }
    return before;
  }

  misfit(pod: Pod, host: Host): Note<MisfitReason> | undefined {
    const { all, problem } = mountsOf(pod, this.#storage);
    if (problem) return problem;
    for (const { key, claim, ephemeral } of all) {
      if (!ephemeral && claim.accessModes.includes("ReadWriteOncePod") && this.#users.has(key)) return IN_USE;
    }
    return this.#overLimit(all, host) ?? bindClaims(all, host.node, this.#storage, this);
  }

  #overLimit(mounts: readonly Mount[], host: Host): Note<"volume-limit"> | undefined {
    for (const { attachment } of mounts) {
      const attached = attachment && this.#attachedTo(host, attachment.driver);
      if (!attached || attached.inUse.has(attachment.id)) continue;
      let needed = attached.inUse.size + countNew(mounts, attachment.driver, attached);
      for (const id of attached.recorded) if (!attached.inUse.has(id)) needed++;
      if (needed > attached.limit) return attached.full;
    }
    return undefined;
  }

  /** Undefined where the driver has no limit. */
  #attachedTo(host: Host, driver: string): Attached | undefined {
    const limit = host.node.attachLimits?.[driver];
    if (typeof limit !== "number") return undefined;
    return this.#attached.get(host)?.get(driver) ?? this.#open(host, driver, limit);
  }

  #open(host: Host, driver: string, limit: number): Attached {
    const recorded = (this.#storage.attachments?.get(host.node.name) ?? []).flatMap((name) => {
      const volume = this.#storage.volumes.get(name);
      const attachment = volume && attachmentOf(volume);
      return attachment?.driver === driver ? attachment.id : [];
    });
    const attached: Attached = {
      limit,
      inUse: new Map(),
      recorded: [...new Set(recorded)],
      full: { reason: "volume-limit", detail: `The node can attach only ${limit} volumes of ${driver}` },
    };
    entry(this.#attached, host, () => new Map()).set(driver, attached);
    return attached;
  }
}

/** Two claims may stand for one volume, which then counts once. */
function countNew(mounts: readonly Mount[], driver: string, { inUse }: Attached): number {
  let count = 0;
  for (const mount of mounts) {
    const { attachment } = mount;
    if (attachment?.driver !== driver || inUse.has(attachment.id)) continue;
    const first = mounts.find((other) => other.attachment?.driver === driver && other.attachment.id === attachment.id);
    if (first === mount) count++;
  }
  return count;
}
