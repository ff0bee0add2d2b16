import { InputError } from "../lib/config/error.ts";
import type { Config } from "../lib/config/schema.ts";

/** How long one invocation of `reconcile` may take: a pass, a minute of polling, and room for slow calls. */
export const INVOCATION_MS = 120_000;

/** Messages and routes tell clusters apart by name alone. */
export function checkNames(configs: readonly Config[]): void {
  const files = new Map<string, string>();
  for (const { cluster, file } of configs) {
    const other = files.get(cluster.name);
    if (other !== undefined) {
      throw new InputError(
        `${other} and ${file} both name their cluster "${cluster.name}". Give each config its own cluster.name.`,
      );
    }
    files.set(cluster.name, file);
  }
}
