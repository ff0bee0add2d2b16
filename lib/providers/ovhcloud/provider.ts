import type { OvhcloudConfig } from "../../config/providers/ovhcloud.ts";
import type { Provider } from "../../reconcile/provider.ts";
import type { ProviderContext } from "../context.ts";
import { attempt } from "../failure.ts";
import { Api } from "./api.ts";
import { Client } from "./client.ts";
import { diagnose } from "./diagnose.ts";
import { Facts } from "./facts.ts";
import { readHints } from "./hints.ts";
import type { Setting } from "./pools.ts";
import { Prices } from "./prices.ts";
import { Reader } from "./reader.ts";
import { findShortfallFailure } from "./shortfall.ts";
import { Writer } from "./writer.ts";

/** The node pools of one OVHcloud Managed Kubernetes cluster. */
export function createOvhcloudProvider(config: OvhcloudConfig, context: ProviderContext): Provider {
  const { platform } = context;
  const client = new Client(config, platform);
  const { endpoints } = client;
  const api = new Api(client, config);
  const facts = new Facts(api, new Prices(config, endpoints, context), platform);
  const setting: Setting = { config, facts, isConfigured: (pool) => context.isConfigured(pool) };
  const reader = new Reader(api, setting);
  const writer = new Writer(api, reader, platform.clock);
  return {
    name: "ovhcloud",
    listPools: (deadlineMs) => attempt(() => reader.list(deadlineMs)),
    readPool: (id, deadlineMs) =>
      attempt(async () => {
        await facts.warmUp(deadlineMs);
        return (await reader.one(id, deadlineMs))?.pool;
      }),
    findFailure: (pool, trace, deadlineMs) =>
      attempt(async () => ({ failure: await findShortfallFailure({ api, reader }, pool, trace, deadlineMs) })),
    hints: (pools, deadlineMs) => readHints({ api, facts }, pools, deadlineMs),
    grow: (id, change, deadlineMs) => attempt(() => writer.grow(id, change, deadlineMs)),
    giveBack: (id, change, deadlineMs) => attempt(() => writer.giveBack(id, change, deadlineMs)),
    remove: (id, change, deadlineMs) => attempt(() => writer.remove(id, change, deadlineMs)),
    deletePool: (id, deadlineMs) => attempt(() => writer.deletePool(id, deadlineMs)),
    upkeep: (deadlineMs) => attempt(() => facts.savePrices(deadlineMs)),
    diagnose: (deadlineMs) => diagnose({ ...setting, api, reader, endpoints, platform }, deadlineMs),
  };
}
