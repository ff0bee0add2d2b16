import * as z from "zod";
import { text } from "../values.ts";

/** An OCI API key. Inline values win over the file, which is `~/.oci/config` unless `privateKey` is given. */
export const ociCredentialsSchema = z.strictObject({
  configFile: text.optional(),
  profile: text.optional(),
  tenancy: text.optional(),
  user: text.optional(),
  fingerprint: text.optional(),
  region: text.optional(),
  /** PEM text. */
  privateKey: text.optional(),
  passphrase: text.optional(),
  /** For a realm that Oracle's SDK does not know. */
  realmDomain: z
    .string()
    .regex(/^[a-z0-9-]+(\.[a-z0-9-]+)+$/, "expected a domain such as oraclecloud.com")
    .optional(),
});
export type OciCredentialsConfig = z.output<typeof ociCredentialsSchema>;
