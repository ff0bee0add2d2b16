import { type Node, ZONE_LABEL } from "../model/node.ts";
import type { Note } from "../model/reasons.ts";
import type { Labels } from "../model/selector.ts";
import type { Storage, Volume } from "../model/storage.ts";
import type { Mount } from "./claims.ts";
import { entry } from "./maps.ts";
import { matchesNodeTerms, matchesSelector } from "./selectors.ts";

/** What a placement settled for a waiting claim: a volume that exists, or else the node to make one for. */
export type Binding = Volume | string;

/** The bindings that earlier placements have settled. */
export interface Assumed {
  /** By the claim's `namespace/name`. */
  readonly bindings: ReadonlyMap<string, Binding>;
  readonly taken: ReadonlySet<Binding>;
}

export const NOTHING_ASSUMED: Assumed = { bindings: new Map(), taken: new Set() };

const REGION_LABEL = "topology.kubernetes.io/region";
/** Each key that confines a volume, with the key that stands in for it on a node. */
const ZONE_KEYS = [
  { key: ZONE_LABEL, successor: ZONE_LABEL },
  { key: REGION_LABEL, successor: REGION_LABEL },
  { key: "failure-domain.beta.kubernetes.io/zone", successor: ZONE_LABEL },
  { key: "failure-domain.beta.kubernetes.io/region", successor: REGION_LABEL },
];

/** Finds each claim a volume that the node can reach. What it settles for waiting claims goes into `chosen`. */
export function bindClaims(
  mounts: readonly Mount[],
  node: Node,
  storage: Storage,
  assumed: Assumed,
  chosen?: Map<string, Binding>,
): Note<"volume-topology"> | undefined {
  for (const mount of mounts) {
    const settled = mount.volume ?? assumed.bindings.get(mount.key) ?? mount.claim.selectedNode;
    if (settled !== undefined) {
      if (!serves(settled, mount, node)) return mount.outOfReach;
      if (!mount.volume) chosen?.set(mount.key, settled);
      continue;
    }
    // Only a pod with several claims can compete with itself for a volume.
    if (mounts.length > 1) chosen ??= new Map();
    const volume = findVolume(mount, node, storage, assumed, chosen);
    if (!volume && !canProvision(mount, node)) return mount.outOfReach;
    chosen?.set(mount.key, volume ?? node.name);
  }
  return undefined;
}

function serves(binding: Binding, mount: Mount, node: Node): boolean {
  if (typeof binding === "string") return binding === node.name && canProvision(mount, node);
  // The scheduler reads zone labels only for claims that a pod names itself.
  return reaches(node, binding) && (mount.ephemeral || sharesZone(node.labels, binding.labels));
}

function reaches(node: Node, { nodeAffinity }: Volume): boolean {
  return !nodeAffinity || matchesNodeTerms(nodeAffinity, node.labels);
}

function sharesZone(nodeLabels: Labels, volumeLabels: Labels): boolean {
  let nodeIsZoned = false;
  let agrees = true;
  for (const { key, successor } of ZONE_KEYS) {
    if (nodeLabels[key] !== undefined) nodeIsZoned = true;
    const allowed = volumeLabels[key];
    const actual = nodeLabels[key] ?? nodeLabels[successor];
    if (allowed && allowed !== actual && !allowed.split("__").includes(actual ?? "")) agrees = false;
  }
  return agrees || !nodeIsZoned;
}

function canProvision({ claim, storageClass }: Mount, { labels }: Node): boolean {
  if (!storageClass || storageClass.provisioner === "kubernetes.io/no-provisioner") return false;
  const { allowedTopologies, capacities } = storageClass;
  const allowed =
    allowedTopologies.length === 0 ||
    allowedTopologies.some((term) => term.length > 0 && matchesSelector(term, labels));
  if (!allowed || !capacities) return allowed;
  return capacities.some((room) => room.largestBytes >= claim.requestedBytes && matchesSelector(room.topology, labels));
}

/** A volume that is reserved for the claim rules out all others. Failing that, the smallest that suits it. */
function findVolume(
  { key, claim }: Mount,
  node: Node,
  storage: Storage,
  assumed: Assumed,
  chosen: Map<string, Binding> | undefined,
): Volume | undefined {
  const stock = entry(stocks, storage, takeStock);
  const reserved = stock.reserved.get(key);
  if (reserved && suits(reserved, claim)) return reaches(node, reserved) ? reserved : undefined;
  for (const volume of entry(stock.freeByNode, node, stock.freeFor)) {
    if (!suits(volume, claim) || assumed.taken.has(volume)) continue;
    if (claim.selector && !matchesSelector(claim.selector, volume.labels)) continue;
    if (!claim.accessModes.every((mode) => volume.accessModes.includes(mode))) continue;
    if (!chosen || ![...chosen.values()].includes(volume)) return volume;
  }
  return undefined;
}

function suits(volume: Volume, { className, requestedBytes, volumeMode }: Mount["claim"]): boolean {
  return volume.className === className && volume.capacityBytes >= requestedBytes && volume.volumeMode === volumeMode;
}

interface Stock {
  /** By the claim's `namespace/name`. */
  reserved: Map<string, Volume>;
  /** The free volumes that a node can reach, smallest first. Local volumes are as many as nodes, so it is kept. */
  freeFor: (node: Node) => Volume[];
  freeByNode: WeakMap<Node, Volume[]>;
}

const stocks = new WeakMap<Storage, Stock>();

function takeStock(storage: Storage): Stock {
  const reserved = new Map<string, Volume>();
  const free: Volume[] = [];
  for (const volume of storage.volumes.values()) {
    if (volume.claim !== undefined) reserved.set(volume.claim, volume);
    else if (volume.available) free.push(volume);
  }
  free.sort((a, b) => a.capacityBytes - b.capacityBytes);
  return { reserved, freeFor: (node) => free.filter((volume) => reaches(node, volume)), freeByNode: new WeakMap() };
}
