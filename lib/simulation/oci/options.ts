import { HOUR_MS, MINUTE_MS } from "../../model/duration.ts";
import type { Behaviour } from "../cloud.ts";

/** What Oracle does not document, or documents in two ways. The first value of each is the default. */
export const SWITCHES = {
  /** A resize while the pool is SCALING or UPDATING. */
  resizeWhileBusy: ["accepted", "refused"],
  /** A removal while the last one's machine is still leaving. */
  removeAfterRemove: ["refused", "accepted"],
  errorsShow: ["in-progress", "once-failed"],
  /** Where a work request's error names the shortage. */
  errorWording: ["both", "code", "message"],
  /** What a launch gets when there is room for some of it. */
  fulfilment: ["partial", "nothing"],
  /** How failed launches are tried again, which is how capacity arrives late. */
  retries: ["backing-off", "quick", "none"],
  workRequestOrder: ["newest-first", "oldest-first"],
  /** `small` pages hold two items, and the first is empty. */
  pages: ["whole", "small"],
  timestamps: ["milliseconds", "seconds"],
  etagChanges: ["on-update", "on-any-change"],
  okeFailure: ["both", "node-error", "work-request"],
  okeFailedNode: ["without-id", "with-id"],
  /** Which entries go when an OKE pool's size is lowered. */
  okeShrinkTakes: ["failed", "oldest"],
  /** A `stale` report shows a shortage only after a launch has met it. */
  capacityReport: ["stale", "truthful", "wrong", "forbidden"],
  limits: ["truthful", "wrong", "forbidden"],
  /** `other-kind` is the kind of pool that `kind` does not name. */
  missingRight: ["none", "work-requests", "other-kind"],
  throttling: ["none", "some-reads"],
} as const;

export type OciKind = "oci-instance-pool" | "oke-node-pool";

export type Settings = { -readonly [Name in keyof typeof SWITCHES]: (typeof SWITCHES)[Name][number] } & {
  /** Of pools that are added without one. */
  kind: OciKind;
  region: string;
  realm: { id: string; domain: string };
  /** One address for every service, as on loopback. */
  origin?: string;
  /** When a pool stops trying to fill. */
  givesUpAfterMs: number;
  /** How pools that are created through the API behave. */
  newPoolBehaviour: Partial<Behaviour>;
};

export function settingsOf(options: Partial<Settings>): Settings {
  const defaults = Object.fromEntries(Object.entries(SWITCHES).map(([name, values]) => [name, values[0]]));
  return {
    ...(defaults as Pick<Settings, keyof typeof SWITCHES>),
    kind: "oci-instance-pool",
    region: "us-ashburn-1",
    realm: { id: "oc1", domain: "oraclecloud.com" },
    // OCI takes a day. A pool that refuses every resize until then would keep a simulation from coming to rest.
    givesUpAfterMs: options.resizeWhileBusy === "refused" ? 20 * MINUTE_MS : 24 * HOUR_MS,
    newPoolBehaviour: {},
    ...options,
  };
}
