import type { Pod } from "../model/pod.ts";
import type { Note } from "../model/reasons.ts";
import type { Claim, Storage, StorageClass, Volume } from "../model/storage.ts";
import { entry } from "./maps.ts";

/** One claim of a pod, with what it refers to. */
export interface Mount {
  /** `namespace/name`. */
  key: string;
  claim: Claim;
  ephemeral: boolean;
  /** Set once the claim is bound. */
  volume?: Volume;
  storageClass?: StorageClass;
  /** What it takes of a node's attach limit. Equal ids are one volume. */
  attachment?: Attachment;
  outOfReach: Note<"volume-topology">;
}

export interface Attachment {
  driver: string;
  id: string;
}

export interface Mounts {
  /** The claims that exist, smallest first, which is the order in which the scheduler finds them volumes. */
  all: readonly Mount[];
  /** Why no node can help. */
  problem?: Note<"volume-unavailable">;
}

const resolved = new WeakMap<Storage, WeakMap<Pod, Mounts>>();

export function mountsOf(pod: Pod, storage: Storage): Mounts {
  const known = resolved.get(storage)?.get(pod);
  if (known) return known;
  const mounts = resolve(pod, storage);
  entry(resolved, storage, () => new WeakMap()).set(pod, mounts);
  return mounts;
}

export function attachmentOf({ driver, handle }: Volume): Attachment | undefined {
  return driver === undefined ? undefined : { driver, id: `volume/${handle}` };
}

function resolve(pod: Pod, storage: Storage): Mounts {
  const all: Mount[] = [];
  let detail: string | undefined;
  for (const name of pod.shape.claims) {
    const key = `${pod.shape.namespace}/${name}`;
    const claim = storage.claims.get(key);
    const mount = claim && toMount(key, claim, pod, storage);
    const problem = mount ? problemOf(mount, pod) : "does not exist";
    if (problem) detail ??= `PersistentVolumeClaim ${key} ${problem}`;
    if (mount) all.push(mount);
  }
  all.sort((a, b) => a.claim.requestedBytes - b.claim.requestedBytes);
  return { all, problem: detail === undefined ? undefined : { reason: "volume-unavailable", detail } };
}

function toMount(key: string, claim: Claim, pod: Pod, storage: Storage): Mount {
  const volume = storage.volumes.get(claim.volumeName ?? "");
  const storageClass = storage.classes.get(claim.className ?? "");
  const detail = claim.bound
    ? `The volume of claim ${key} cannot be reached from the node`
    : `No volume for claim ${key} can be found or made for the node`;
  return {
    key,
    claim,
    ephemeral: pod.shape.ephemeralClaims?.includes(claim.name) ?? false,
    volume: claim.bound ? volume : undefined,
    storageClass,
    attachment: volume
      ? attachmentOf(volume)
      : storageClass && { driver: storageClass.provisioner, id: `claim/${key}` },
    outOfReach: { reason: "volume-topology", detail },
  };
}

function problemOf({ claim, ephemeral, volume, storageClass }: Mount, pod: Pod): string | undefined {
  if (claim.unusable) return "is being deleted or has lost its volume";
  if (ephemeral && claim.ownerUid !== pod.uid) return "was not made for this pod";
  if (claim.bound) return volume ? undefined : `is bound to volume ${claim.volumeName}, which does not exist`;
  if (claim.volumeName) return `is not yet bound to volume ${claim.volumeName}`;
  if (claim.className && !storageClass) return `names StorageClass ${claim.className}, which does not exist`;
  return storageClass?.waitsForConsumer ? undefined : "is not bound, and its binding does not wait for a node";
}
