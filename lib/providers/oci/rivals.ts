import * as z from "zod";
import { MINUTE_MS } from "../../model/duration.ts";
import type { Note, PoolReason } from "../../model/reasons.ts";
import { Cache } from "./cache.ts";
import { type Call, isDenied, type OciClient } from "./client.ts";

const LONGEST_LOOK_MS = 2000;

const autoscalingSchema = z.array(
  z.object({
    id: z.string(),
    displayName: z.string().optional(),
    isEnabled: z.boolean().default(true),
    resource: z.object({ id: z.string() }),
  }),
);

const addonSchema = z.object({
  lifecycleState: z.string(),
  configurations: z.array(z.object({ key: z.string(), value: z.string().default("") })).default([]),
});

interface TaggedPool {
  id: string;
  clusterId: string;
  freeformTags: Record<string, string>;
  definedTags: Record<string, Record<string, unknown>>;
}

/** Auto-discovery reads like `clusterId:…,nodepoolTags:team=web&ops.scaled=yes,min:1`. A dot names a defined tag. */
function discovers(setting: string, pool: TaggedPool): boolean {
  return [...setting.matchAll(/nodepoolTags:([^,\s]+)/g)].some(([, tags = ""]) =>
    tags.split("&").every((tag) => {
      const [key = "", value] = tag.split("=");
      const [namespace = "", name] = key.split(".");
      return (name ? pool.definedTags[namespace]?.[name] : pool.freeformTags[key]) === value;
    }),
  );
}

/** Evidence that OCI's own autoscalers manage a pool. The rights to look are optional, so not seeing is no evidence. */
export class Rivals {
  readonly #client: OciClient;
  readonly #configurations: Cache<z.output<typeof autoscalingSchema> | undefined>;
  readonly #addons: Cache<z.output<typeof addonSchema> | undefined>;

  constructor(client: OciClient) {
    this.#client = client;
    this.#configurations = new Cache(client.clock, MINUTE_MS);
    this.#addons = new Cache(client.clock, MINUTE_MS);
  }

  async ofInstancePool(ocid: string, deadlineMs: number): Promise<Note<PoolReason> | undefined> {
    const { compartmentId } = this.#client.config;
    const call: Call = {
      service: "autoscaling",
      path: ["autoScalingConfigurations"],
      query: { compartmentId },
      right: "inspect auto-scaling-configurations",
    };
    const all = await this.#look(this.#configurations, compartmentId, deadlineMs, (untilMs) =>
      this.#client.list(call, autoscalingSchema, untilMs),
    );
    const rival = all?.find(({ isEnabled, resource }) => isEnabled && resource.id === ocid);
    if (!rival) return undefined;
    const detail = `OCI's autoscaling configuration ${rival.displayName ?? rival.id} resizes it. Disable that first.`;
    return { reason: "other-autoscaler", detail };
  }

  async ofNodePool(pool: TaggedPool, deadlineMs: number): Promise<Note<PoolReason> | undefined> {
    const path = ["clusters", pool.clusterId, "addons", "ClusterAutoscaler"];
    const addon = await this.#look(this.#addons, pool.clusterId, deadlineMs, (untilMs) =>
      this.#client.get({ service: "containerengine", path, right: "read clusters" }, addonSchema, untilMs),
    );
    const claims = addon?.configurations.some(({ key, value }) =>
      key === "nodes" ? value.split(/[\s,:]+/).includes(pool.id) : discovers(value, pool),
    );
    if (!claims || addon?.lifecycleState === "DELETED") return undefined;
    const detail = "OKE's Cluster Autoscaler add-on resizes it. Take it out of the add-on's settings first.";
    return { reason: "other-autoscaler", detail };
  }

  #look<Value>(
    cache: Cache<Value | undefined>,
    key: string,
    deadlineMs: number,
    read: (untilMs: number) => Promise<{ value: Value }>,
  ): Promise<Value | undefined> {
    return cache.get(key, deadlineMs, () =>
      read(Math.min(deadlineMs, this.#client.clock.now() + LONGEST_LOOK_MS)).then(
        ({ value }) => value,
        (error: unknown) => (isDenied(error) ? undefined : cache.last(key)),
      ),
    );
  }
}
