import * as z from "zod";
import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";
import { EMPTY_TEMPLATE, type PoolDefinition, type PoolHead, type PoolRecord, poolRecord } from "./records.ts";

/** A template annotation that holds our id for the pool. Copied to a pool of another name, it marks nothing. */
const CREATED_MARK = "spillway.dev/created-pool";

const marked = z.object({ metadata: z.object({ annotations: z.object({ [CREATED_MARK]: z.string() }) }) });

/** A pool that config lets us create. */
export interface Offer extends PoolDefinition, Pick<PoolRecord, "attachFloatingIps"> {
  id: string;
  max: number;
  /** Why it cannot be created. */
  obstacle?: string;
}

/** OVHcloud picks a pool's id when it creates it, so a pool of ours goes by its name, before and after. */
function createdId({ clusterId }: OvhcloudConfig, name: string): string {
  return `${clusterId}/${name}`;
}

export function isCreatedId(config: OvhcloudConfig, id: string): boolean {
  return id.startsWith(createdId(config, ""));
}

export function idOf(config: OvhcloudConfig, pool: PoolHead): string {
  const id = createdId(config, pool.name);
  return marked.safeParse(pool.template).data?.metadata.annotations[CREATED_MARK] === id ? id : pool.id;
}

/** Those that do not exist yet. */
export function offersOf(config: OvhcloudConfig, existing: readonly PoolHead[]): Offer[] {
  if (!config.newPools) return [];
  const { flavors, copyFrom, max } = config.newPools;
  const source = poolRecord.safeParse(existing.find(({ id, name }) => id === copyFrom || name === copyFrom)).data;
  const { metadata, spec } = source?.template ?? EMPTY_TEMPLATE;
  return [...new Set(flavors)].flatMap((flavor) => {
    // A cluster's pools are also Kubernetes objects named like them, so a second create of this name cannot succeed.
    const name = `spillway-${flavor.replace(/[^a-z0-9]+/g, "-")}`;
    const id = createdId(config, name);
    const namesake = existing.find((pool) => pool.name === name);
    if (namesake && idOf(config, namesake) === id) return [];
    return {
      id,
      name,
      flavor,
      max,
      availabilityZones: source?.availabilityZones ?? [],
      attachFloatingIps: source?.attachFloatingIps,
      template: { metadata: { ...metadata, annotations: { ...metadata.annotations, [CREATED_MARK]: id } }, spec },
      obstacle: namesake
        ? `A pool named ${name} exists that Spillway did not create. Delete it, or drop ${flavor} from newPools.flavors.`
        : obstacleToCopying(copyFrom, source, existing),
    };
  });
}

function obstacleToCopying(
  copyFrom: string | undefined,
  source: PoolRecord | undefined,
  existing: readonly PoolHead[],
): string | undefined {
  if (source) return undefined;
  if (copyFrom) return `newPools.copyFrom names ${copyFrom}, but the cluster has no such pool. Name one that it has.`;
  const hasZones = existing.some((pool) => poolRecord.safeParse(pool).data?.availabilityZones.length);
  return hasZones ? "A pool in this region needs a zone. Set newPools.copyFrom to a pool in that zone." : undefined;
}

export function creationOf(offer: Offer, desiredNodes: number): object {
  return {
    name: offer.name,
    flavorName: offer.flavor,
    desiredNodes,
    minNodes: 0,
    maxNodes: offer.max,
    autoscale: false,
    monthlyBilled: false,
    antiAffinity: false,
    availabilityZones: offer.availabilityZones.length > 0 ? offer.availabilityZones : undefined,
    attachFloatingIps: offer.attachFloatingIps ?? undefined,
    template: offer.template,
  };
}
