import * as z from "zod";
import { HOUR_MS } from "../../model/duration.ts";
import { ProviderError } from "../failure.ts";
import { Cache } from "./cache.ts";
import type { Call, OciClient } from "./client.ts";
import type { ShapeChoice } from "./service.ts";

const shapeSchema = z.object({
  shape: z.string(),
  ocpus: z.number(),
  memoryInGBs: z.number(),
  gpus: z.number().default(0),
  gpuDescription: z.string().default(""),
  isFlexible: z.boolean().default(false),
  memoryOptions: z.object({ defaultPerOcpuInGBs: z.number().optional() }).optional(),
  maxVnicAttachments: z.number().optional(),
  maxVnicAttachmentOptions: z.object({ min: z.number(), max: z.number(), defaultPerOcpu: z.number() }).optional(),
  quotaNames: z.array(z.string()).default([]),
});
const shapesSchema = z.array(shapeSchema);
type Shape = z.output<typeof shapeSchema>;

/** One machine of a shape, at a size. */
export interface Hardware {
  shape: string;
  flexible: boolean;
  ocpus: number;
  vcpus: number;
  memoryGb: number;
  architecture: "amd64" | "arm64";
  gpus: number;
  gpuResource: string;
  vnics: number;
  limitNames: readonly string[];
}

function hardwareOf(choice: ShapeChoice, shape: Shape): Hardware {
  // No field gives the architecture. The A in VM.GPU.A10.1 names a GPU, so only standard shapes are told by their A.
  const ampere = /^(?:VM|BM)\.Standard\.A(\d+)\b/.exec(shape.shape)?.[1];
  const threads = ampere === "1" ? 1 : 2;
  const sized = shape.isFlexible ? choice : { shape: choice.shape };
  const ocpus = sized.ocpus ?? (sized.vcpus ? sized.vcpus / threads : shape.ocpus);
  const memoryPerOcpu = shape.memoryOptions?.defaultPerOcpuInGBs ?? shape.memoryInGBs / shape.ocpus;
  const vnics = shape.maxVnicAttachmentOptions;
  return {
    shape: shape.shape,
    flexible: shape.isFlexible,
    ocpus,
    vcpus: ocpus * threads,
    memoryGb: sized.memoryInGBs ?? (shape.isFlexible ? ocpus * memoryPerOcpu : shape.memoryInGBs),
    architecture: ampere ? "arm64" : "amd64",
    gpus: shape.gpus,
    gpuResource: /AMD|\.MI\d/.test(`${shape.gpuDescription} ${shape.shape}`) ? "amd.com/gpu" : "nvidia.com/gpu",
    vnics: vnics
      ? Math.min(vnics.max, Math.max(vnics.min, Math.floor(ocpus * vnics.defaultPerOcpu)))
      : (shape.maxVnicAttachments ?? 2),
    limitNames: shape.quotaNames,
  };
}

export class Shapes {
  readonly #client: OciClient;
  readonly #cache: Cache<Shape | undefined>;

  constructor(client: OciClient) {
    this.#client = client;
    this.#cache = new Cache(client.clock, HOUR_MS);
  }

  async hardware(choice: ShapeChoice, deadlineMs: number): Promise<Hardware> {
    const query = { compartmentId: this.#client.config.compartmentId, shape: choice.shape };
    const call: Call = { service: "iaas", path: ["shapes"], query, right: "inspect instances" };
    const shape = await this.#cache.get(choice.shape, deadlineMs, async () => {
      const { value } = await this.#client.list(call, shapesSchema, deadlineMs);
      return value.find((each) => each.shape === choice.shape);
    });
    if (shape) return hardwareOf(choice, shape);
    throw new ProviderError("rejected", `OCI offers no shape named ${choice.shape} in this compartment.`);
  }
}
