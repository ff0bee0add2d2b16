import * as z from "zod";
import { endpoint, text } from "../values.ts";

export const ociSchema = z.strictObject({
  type: z.literal("oci"),
  configFile: text.optional(),
  compartmentId: text,
  endpoint: endpoint.optional(),
});
export type OciConfig = z.output<typeof ociSchema>;
