import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";

export interface Endpoints {
  api: string;
  oauth2: string;
  keystone: string;
  subsidiary: string;
  /** Where to repeat a read of a project that `api` does not know yet. */
  fallbackApi?: string;
}

const KEYSTONE = "https://auth.cloud.ovh.net/v3";
const CANADIAN_API = "https://ca.api.ovh.com/1.0";

const NAMED: Record<string, Endpoints> = {
  "ovh-eu": {
    api: "https://eu.api.ovh.com/1.0",
    oauth2: "https://www.ovh.com/auth/oauth2/token",
    keystone: KEYSTONE,
    subsidiary: "FR",
    fallbackApi: CANADIAN_API,
  },
  "ovh-ca": { api: CANADIAN_API, oauth2: "https://ca.ovh.com/auth/oauth2/token", keystone: KEYSTONE, subsidiary: "CA" },
  "ovh-us": {
    api: "https://api.us.ovhcloud.com/1.0",
    oauth2: "https://us.ovhcloud.com/auth/oauth2/token",
    keystone: "https://auth.cloud.ovh.us/v3",
    subsidiary: "US",
  },
};

export function endpointsOf({ endpoint, auth, subsidiary }: OvhcloudConfig): Endpoints {
  const authUrl = "authUrl" in auth ? auth.authUrl : undefined;
  const chosen = endpoint ?? (authUrl?.includes("ovh.us") ? "ovh-us" : "ovh-eu");
  const usual = NAMED[chosen] ?? {
    api: `${chosen}/1.0`,
    oauth2: `${chosen}/auth/oauth2/token`,
    keystone: `${chosen}/v3`,
    subsidiary: "FR",
  };
  return {
    ...usual,
    keystone: authUrl ?? usual.keystone,
    subsidiary: subsidiary ?? usual.subsidiary,
    // Only an OpenStack token is valid on both APIs.
    fallbackApi: auth.method.startsWith("openstack") ? usual.fallbackApi : undefined,
  };
}
