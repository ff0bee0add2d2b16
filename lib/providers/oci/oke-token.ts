import type { OciCredentialsConfig } from "../../config/providers/oci-credentials.ts";
import { MINUTE_MS } from "../../model/duration.ts";
import type { Platform } from "../../platform/platform.ts";
import { createSigner, type Signer } from "./signer.ts";

/** OKE accepts a token for five minutes. */
const RENEW_AFTER_MS = 4 * MINUTE_MS;

/** Bearer tokens for an OKE cluster's API server. Each is a signed address, so minting one calls nothing. */
export function okeTokenSource(
  credentials: OciCredentialsConfig,
  clusterId: string,
  platform: Platform,
  file: string,
): (renew: boolean) => Promise<string> {
  let signer: Signer | undefined;
  let last: { token: string; atMs: number } | undefined;
  return async (renew) => {
    const atMs = platform.clock.now();
    if (last && !renew && atMs - last.atMs < RENEW_AFTER_MS) return last.token;
    if (!signer || renew) signer = await createSigner(credentials, platform, file);
    // Unlike the OKE API's host, this one has no `.oci.`.
    const url = `https://containerengine.${signer.region}.${signer.domain}/cluster_request/${encodeURIComponent(clusterId)}`;
    const query = new URLSearchParams(await signer.presign(url)).toString();
    last = { token: btoa(`${url}?${query}`).replaceAll("+", "-").replaceAll("/", "_"), atMs };
    return last.token;
  };
}
