import * as z from "zod";
import { digest } from "../../model/digest.ts";
import type { Labels } from "../../model/selector.ts";
import { attempt } from "../failure.ts";
import { Cache } from "./cache.ts";
import { ANY_BODY, type Call, type OciClient } from "./client.ts";
import { type Blueprint, type CopyOrder, shapeConfigSchema, tagsSchema } from "./service.ts";
import { DEFAULT_BOOT_VOLUME_GB } from "./template.ts";

/** Tells a configuration that we can use again from one that was copied before its source changed. */
const CONTENT_TAG = "spillway-content";
const MANAGE = "manage instance-configurations";

// Loose, because a copy keeps the fields that we do not know.
const computeSchema = z.looseObject({
  launchDetails: z.looseObject({
    shape: z.string(),
    shapeConfig: shapeConfigSchema.optional(),
    sourceDetails: z.looseObject({ sourceType: z.string(), bootVolumeSizeInGBs: z.number().optional() }).optional(),
  }),
});
type Compute = z.output<typeof computeSchema>;

const configurationSchema = z.object({
  instanceDetails: z.union([
    z.object({ options: z.tuple([computeSchema], computeSchema) }).transform(({ options }) => options),
    computeSchema.transform((only): [Compute] => [only]),
  ]),
});
const summarySchema = z.object({ id: z.string(), freeformTags: tagsSchema });
const summariesSchema = z.array(summarySchema);

/** What instance pools launch from. A configuration never changes, so each is read once. */
export class InstanceConfigurations {
  readonly #client: OciClient;
  readonly #cache: Cache<[Compute, ...Compute[]]>;

  constructor(client: OciClient) {
    this.#client = client;
    this.#cache = new Cache(client.clock, Infinity);
  }

  async blueprint(id: string, deadlineMs: number): Promise<Blueprint> {
    const launches = (await this.#options(id, deadlineMs)).map(({ launchDetails }) => launchDetails);
    const volumes = launches.flatMap(({ sourceDetails: source }) =>
      source?.sourceType === "image" ? (source.bootVolumeSizeInGBs ?? DEFAULT_BOOT_VOLUME_GB) : [],
    );
    return {
      shapes: launches.map(({ shape, shapeConfig }) => ({ shape, ...shapeConfig })),
      bootVolumeGb: volumes.length === launches.length ? Math.min(...volumes) : undefined,
      labels: {},
      taints: [],
      ownCapacity: launches.some((launch) => launch.capacityReservationId ?? launch.preemptibleInstanceConfig),
    };
  }

  /** The id of a copy with the order's shape. One that an earlier try or an earlier pool left is used again. */
  async copy(id: string, { name, offer, tags, token }: CopyOrder, deadlineMs: number): Promise<string> {
    const [[source], existing] = await Promise.all([this.#options(id, deadlineMs), this.#tagged(tags, deadlineMs)]);
    const { shape, ocpus, memoryInGBs, imageId } = offer;
    const { sourceDetails } = source.launchDetails;
    const launchDetails = {
      ...source.launchDetails,
      shape,
      shapeConfig: (ocpus ?? memoryInGBs) ? { ocpus, memoryInGBs } : undefined,
      sourceDetails: imageId ? { ...sourceDetails, sourceType: "image", imageId } : sourceDetails,
      // These suit the source's shape only.
      platformConfig: undefined,
      capacityReservationId: undefined,
      dedicatedVmHostId: undefined,
    };
    const content = digest([id, shape, ocpus, memoryInGBs, imageId]);
    const usable = existing.find(({ freeformTags }) => freeformTags[CONTENT_TAG] === content);
    if (usable) return usable.id;
    await this.#delete(existing, deadlineMs);
    const body = {
      compartmentId: this.#client.config.compartmentId,
      displayName: name,
      freeformTags: { ...tags, [CONTENT_TAG]: content },
      source: "NONE",
      instanceDetails: { ...source, instanceType: "compute", launchDetails },
    };
    const change = { ...this.#call(MANAGE), method: "POST", body, retryToken: digest([token, content], 32) } as const;
    return (await this.#client.write(change, summarySchema, deadlineMs)).value.id;
  }

  /** Deletes the copies that carry these tags, but for those in `used`. */
  async sweep(tags: Labels, used: readonly string[], deadlineMs: number): Promise<void> {
    const unused = (await this.#tagged(tags, deadlineMs)).filter(({ id }) => !used.includes(id));
    await this.#delete(unused, deadlineMs);
  }

  /** OCI refuses while a pool that is being deleted still uses one; a later copy or sweep finds it by its tags. */
  async #delete(configurations: readonly { id: string }[], deadlineMs: number): Promise<void> {
    await Promise.all(
      configurations.map(({ id }) =>
        attempt(() => this.#client.write({ ...this.#call(MANAGE, id), method: "DELETE" }, ANY_BODY, deadlineMs)),
      ),
    );
  }

  async #tagged(tags: Labels, deadlineMs: number): Promise<z.output<typeof summariesSchema>> {
    const call = { ...this.#call(MANAGE), query: { compartmentId: this.#client.config.compartmentId } };
    const { value } = await this.#client.list(call, summariesSchema, deadlineMs);
    return value.filter(
      ({ freeformTags }) =>
        freeformTags[CONTENT_TAG] && Object.entries(tags).every(([key, wanted]) => freeformTags[key] === wanted),
    );
  }

  #options(id: string, deadlineMs: number): Promise<[Compute, ...Compute[]]> {
    return this.#cache.get(id, deadlineMs, async () => {
      const call = this.#call("read instance-configurations", id);
      return (await this.#client.get(call, configurationSchema, deadlineMs)).value.instanceDetails;
    });
  }

  #call(right: string, ...path: string[]): Call {
    return { service: "iaas", path: ["instanceConfigurations", ...path], right };
  }
}
