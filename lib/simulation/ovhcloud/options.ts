/** What OVHcloud does not document, and how we sign in. The first value of each is the default. */
export const SWITCHES = {
  auth: ["oauth2", "application-key", "openstack-password", "openstack-application-credential"],
  voidReply: ["null", "empty"],
  outOfBounds: ["refused", "clamped"],
  readAfterWrite: ["fresh", "stale"],
  quotaExceeded: ["refused", "later"],
  outOfStock: ["error", "stuck", "no-record"],
  /** Whether the flavor lists admit to a shortage beforehand. */
  stockHint: ["optimistic", "truthful"],
  unnamedShrink: ["busy-first", "unready-first"],
  removeWithoutShrink: ["replaced", "ignored"],
  unknownNodeId: ["refused", "ignored"],
  deleteNode: ["lowers", "replaced"],
  putOnUnwellPool: ["refused", "accepted"],
  removedNode: ["absent", "lingers"],
  toleratedSkewSeconds: [30, 180],
  paging: ["none", "cursor"],
  throttling: ["none", "some-reads"],
} as const;

export type Switches = { [Name in keyof typeof SWITCHES]: (typeof SWITCHES)[Name][number] };

export interface Settings extends Switches {
  /** Where the provider's config points. OVHcloud's own hosts are answered too, within the process. */
  origin: string;
  /** A region whose name has dashes, such as `EU-WEST-PAR`, has three zones. */
  region: string;
  /** Whose API and token services know the project. */
  home: "eu" | "ca" | "us";
  /** How far the cloud's clock is ahead. */
  clockAheadMs: number;
}

export function settingsOf(options: Partial<Settings>): Settings {
  const defaults = Object.fromEntries(Object.entries(SWITCHES).map(([name, [first]]) => [name, first])) as Switches;
  return { ...defaults, origin: "http://127.0.0.1:9100", region: "GRA11", home: "eu", clockAheadMs: 0, ...options };
}

export const PROJECT_ID = "5b1d0c7e9a3f4e21b8c6d4a2f0e19375";
export const CLUSTER_ID = "7c9e2f40-6a1b-4d58-93e7-0b2a4c6d8e1f";
