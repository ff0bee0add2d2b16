import * as z from "zod";
import { endpoint, flag, labels, text } from "./values.ts";

/** How to reach an API server: a kubeconfig, inline values, or the pod's own credentials. */
export const accessSchema = z.strictObject({
  kubeconfig: text.optional(),
  context: text.optional(),
  inCluster: flag.optional(),
  server: endpoint.optional(),
  certificateAuthority: text.optional(),
  tlsServerName: text.optional(),
  token: text.optional(),
  clientCertificate: text.optional(),
  clientKey: text.optional(),
  headers: labels.optional(),
});
export type AccessConfig = z.output<typeof accessSchema>;

export const clusterSchema = accessSchema.extend({
  /** Tells clusters apart in one deployment. */
  name: z
    .string()
    .regex(/^[a-z0-9][a-z0-9.-]*$/, "expected lower-case letters, digits, dots and dashes")
    .default("default"),
  /** Holds go in the namespace of this name followed by `-holds`. */
  stateNamespace: text.default("spillway"),
});
export type ClusterConfig = z.output<typeof clusterSchema>;
