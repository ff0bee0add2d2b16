import type { OciOffer } from "../../config/providers/oci.ts";
import { digest } from "../../model/digest.ts";
import type { Note, PoolReason } from "../../model/reasons.ts";
import type { Hardware } from "./shapes.ts";

/** The id of a pool that we may create, before and after. */
export function offeredId(name: string): string {
  return `oci/${name}`;
}

/** The source's OCID is in it, so that no two clusters use one name. */
export function offeredName({ shape, ocpus, memoryInGBs }: OciOffer, sourceOcid: string): string {
  const parts = [
    shape.replace(/^VM\.(Standard\.)?|\.Flex$/g, ""),
    ocpus && `${ocpus}c`,
    memoryInGBs && `${memoryInGBs}g`,
  ];
  return ["spillway", ...parts, digest(sourceOcid, 6)].filter(Boolean).join("-").toLowerCase().replaceAll(".", "-");
}

/** What would make OCI refuse the copy, or its machines never become useful nodes. */
export function whyNotOffered(offer: OciOffer, wanted: Hardware, source: Hardware): Note<PoolReason> | undefined {
  const misconfigured = (detail: string): Note<PoolReason> => ({ reason: "misconfigured", detail });
  if (wanted.flexible && !offer.ocpus) return misconfigured(`${offer.shape} is flexible. Give it ocpus in newPools.`);
  if (!wanted.flexible && (offer.ocpus ?? offer.memoryInGBs)) {
    return misconfigured(`${offer.shape} has one size. Leave out its ocpus and memoryInGBs in newPools.`);
  }
  const lacksDriver = wanted.gpus > 0 && (source.gpus === 0 || source.gpuResource !== wanted.gpuResource);
  if (offer.imageId || (wanted.architecture === source.architecture && !lacksDriver)) return undefined;
  return misconfigured(`The image for ${source.shape} does not suit ${offer.shape}. Give it an imageId in newPools.`);
}
