import * as z from "zod";
import { count, endpoint, text } from "../values.ts";

export const OVHCLOUD_ENDPOINTS = ["ovh-eu", "ovh-ca", "ovh-us"] as const;

/** A pasted value, or one read from a secret file, often ends in a line break. */
const pasted = z.string().trim().min(1, "expected some text");

const authSchema = z.discriminatedUnion(
  "method",
  [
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
  ],
  { error: "expected a method of oauth2, application-key, openstack-password or openstack-application-credential" },
);

export const ovhcloudSchema = z.strictObject({
  type: z.literal("ovhcloud"),
  /** An address stands for one origin that serves the API and both token services. */
  endpoint: z
    .union([z.enum(OVHCLOUD_ENDPOINTS), endpoint], {
      error: "expected ovh-eu, ovh-ca, ovh-us or an https:// address; plain http:// is allowed on loopback only",
    })
    .optional(),
  projectId: pasted,
  clusterId: pasted,
  auth: authSchema,
  /** Whose price list to read, such as `DE`. */
  subsidiary: pasted.toUpperCase().optional(),
  /** Ids, names or globs of the pools that may be scaled although each new node is billed for a month. */
  allowMonthlyBilled: z.array(text).default([]),
  newPools: z
    .strictObject({
      flavors: z.array(pasted.toLowerCase()),
      /** The id or name of the pool whose zone, template and floating IP setting are copied. */
      copyFrom: text.optional(),
      max: count.default(10),
    })
    .optional(),
});
export type OvhcloudConfig = z.output<typeof ovhcloudSchema>;
