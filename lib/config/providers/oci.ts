import * as z from "zod";
import { amount, count, endpoint, flag, text } from "../values.ts";
import { ociCredentialsSchema } from "./oci-credentials.ts";

const positive = amount.pipe(z.number().positive("expected more than 0"));

const offerSchema = z.strictObject({
  shape: text,
  /** These two size a flexible shape. */
  ocpus: positive.optional(),
  memoryInGBs: positive.optional(),
  /** For a shape that the copied image does not suit. */
  imageId: text.optional(),
  max: count,
});
export type OciOffer = z.output<typeof offerSchema>;

export const ociSchema = ociCredentialsSchema.extend({
  type: z.literal("oci"),
  compartmentId: text,
  /** The OKE cluster, when the compartment holds several. */
  clusterId: text.optional(),
  endpoint: endpoint.optional(),
  /** The user's word that OKE, when a pool's size is lowered, drops failed launches before working nodes. */
  trustOkeShrink: flag.default(false),
  newPools: z
    .strictObject({
      /** The name or OCID of the pool whose network, image and start-up script new pools get. */
      copyFrom: text,
      shapes: z.array(offerSchema),
    })
    .optional(),
});
export type OciConfig = z.output<typeof ociSchema>;
