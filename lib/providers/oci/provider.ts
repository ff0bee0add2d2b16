import type { OciConfig } from "../../config/providers/oci.ts";
import type { Hint } from "../../model/pool.ts";
import type { Provider } from "../../reconcile/provider.ts";
import type { ProviderContext } from "../context.ts";
import { attempt, failureOf } from "../failure.ts";
import { isDenied, OciClient } from "./client.ts";
import { diagnose } from "./diagnose.ts";
import { Hints } from "./hints.ts";
import { Inventory } from "./inventory.ts";
import { hasShortfall, launchFailure } from "./work-requests.ts";
import { Writes } from "./writes.ts";

/** Instance pools and OKE node pools of one compartment. */
export function createOciProvider(config: OciConfig, context: ProviderContext): Provider {
  const { clock } = context.platform;
  const client = new OciClient(config, context.platform, context.file);
  const inventory = new Inventory(client, context);
  const hints = new Hints(client);
  const writes = new Writes(inventory, config, clock);
  return {
    name: "oci",

    listPools: (deadlineMs) => attempt(() => inventory.list(deadlineMs)),

    readPool: (id, deadlineMs) => attempt(async () => (await inventory.find(id, deadlineMs))?.pool),

    findFailure: (pool, trace, deadlineMs) =>
      attempt(async () => {
        const found = hasShortfall(pool) && (await inventory.recall(pool.id, deadlineMs));
        if (!found || found.pool.origin === "offered") return {};
        const subject = { service: found.service, ocid: found.reading.ocid, clock };
        try {
          return { failure: await launchFailure(subject, pool, trace, deadlineMs) };
        } catch (error) {
          if (!isDenied(error)) throw error;
          const detail = `Work requests cannot be read, so a failed launch may show only as a timeout. ${failureOf(error).message}`;
          return { warning: { reason: "missing-right", detail } };
        }
      }),

    async hints(pools, deadlineMs) {
      const known = new Map<string, Hint>();
      const learn = async (id: string): Promise<void> => {
        const source = (await inventory.recall(id, deadlineMs))?.source;
        const hint = source && (await hints.of(source, deadlineMs));
        if (hint) known.set(id, hint);
      };
      await Promise.allSettled(pools.map(({ id }) => learn(id)));
      return known;
    },

    grow: (id, change, deadlineMs) => attempt(() => writes.grow(id, change, deadlineMs)),
    giveBack: (id, change, deadlineMs) => attempt(() => writes.giveBack(id, change, deadlineMs)),
    remove: (id, change, deadlineMs) => attempt(() => writes.remove(id, change, deadlineMs)),
    deletePool: (id, deadlineMs) => attempt(() => writes.deletePool(id, deadlineMs)),
    diagnose: (deadlineMs) => diagnose({ client, inventory, hints }, deadlineMs),
  };
}
