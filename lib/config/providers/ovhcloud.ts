import * as z from "zod";
import { count, endpoint, text } from "../values.ts";

/** A pasted value, or one read from a secret file, often ends in a line break. */
const pasted = z.string().trim().min(1, "expected some text");

const authSchema = z.discriminatedUnion("method", [
  z.strictObject({ method: z.literal("oauth2").default("oauth2"), clientId: pasted, clientSecret: pasted }),
  z.strictObject({
    method: z.literal("application-key"),
    applicationKey: pasted,
    applicationSecret: pasted,
    consumerKey: pasted,
  }),
  z.strictObject({
    method: z.literal("openstack-password"),
    authUrl: endpoint.optional(),
    username: pasted,
    password: pasted,
    domain: pasted.default("Default"),
  }),
  z.strictObject({
    method: z.literal("openstack-application-credential"),
    authUrl: endpoint.optional(),
    applicationCredentialId: pasted,
    applicationCredentialSecret: pasted,
  }),
]);

const newPoolsSchema = z.strictObject({
  flavors: z.array(pasted.toLowerCase()).describe("Spillway may create one pool of each of these flavors."),
  copyFrom: text.optional().describe("The pool whose zone, template and floating IP setting are copied."),
  max: count.default(10).describe("The most nodes in each created pool."),
});

export const ovhcloudSchema = z.strictObject({
  type: z.literal("ovhcloud"),
  endpoint: z
    .union([z.enum(["ovh-eu", "ovh-ca", "ovh-us"]), endpoint], {
      error: "expected ovh-eu, ovh-ca, ovh-us or an https:// address; plain http:// is allowed on loopback only",
    })
    .optional()
    .describe("ovh-eu, ovh-ca, ovh-us, or one origin that serves the API and both token services."),
  projectId: pasted.describe("The Public Cloud project, which the API calls serviceName."),
  clusterId: pasted.describe("The Managed Kubernetes cluster, which the API calls kubeId."),
  auth: authSchema,
  subsidiary: pasted.toUpperCase().optional().describe("Whose price list to read, such as DE."),
  allowMonthlyBilled: z
    .array(text)
    .default([])
    .describe("Ids, names or globs of pools that may be scaled although each new node is billed for a month."),
  newPools: newPoolsSchema.optional(),
});
export type OvhcloudConfig = z.output<typeof ovhcloudSchema>;
