import type { KubeClient } from "../kubernetes/client.ts";
import type { Platform } from "../platform/platform.ts";

/** What a provider is made from, besides its own section of the config. */
export interface ProviderContext {
  platform: Platform;
  /** The workload cluster. */
  kube: KubeClient;
  /** Where a provider may keep a cache, which it writes only in `upkeep`. Without it, nothing is kept. */
  stateNamespace?: string;
  /** The config file, which relative paths start from. */
  file: string;
  /** Whether an entry under `pools` matches. A provider may skip the costly details of other pools. */
  isConfigured(pool: { id: string; name: string }): boolean;
}
