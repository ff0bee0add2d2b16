import * as z from "zod";
import type { Hint } from "../../model/pool.ts";
import { attempt } from "../failure.ts";
import { Cache } from "./cache.ts";
import type { Call, OciClient } from "./client.ts";
import type { Hardware } from "./shapes.ts";
import type { TemplateSource } from "./template.ts";

const reportSchema = z.object({
  shapeAvailabilities: z.tuple([z.object({ availabilityStatus: z.string() })], z.unknown()),
});
const availabilitySchema = z.object({ available: z.number() });

type Quota = NonNullable<Hint["quotas"]>[number];

/** Limits are counted in gigabytes, OCPUs, GPUs or whole machines, and only their names say which. */
function needOf(limit: string, hardware: Hardware): number {
  if (limit.includes("memory")) return hardware.memoryGb;
  if (limit.includes("core")) return hardware.ocpus;
  return limit.startsWith("gpu") ? hardware.gpus : 1;
}

/** Capacity reports and limits. Pools that ask the same question at the same time share one call. */
export class Hints {
  readonly #client: OciClient;
  readonly #stock: Cache<boolean>;
  readonly #limits: Cache<number>;

  constructor(client: OciClient) {
    this.#client = client;
    this.#stock = new Cache(client.clock, 0);
    this.#limits = new Cache(client.clock, 0);
  }

  async of(
    { hardware: [hardware, ...others], domains, blueprint }: TemplateSource,
    deadlineMs: number,
  ): Promise<Hint | undefined> {
    if (!hardware || others.length > 0 || blueprint.ownCapacity) return undefined;
    const limits = hardware.limitNames.filter((name) => !/reserv|dvh/.test(name));
    const [stock, answers] = await Promise.all([
      attempt(() => Promise.all(domains.map((domain) => this.inStock(hardware, domain, deadlineMs)))),
      Promise.all(limits.map((name) => attempt(() => this.quota(name, hardware, domains, deadlineMs)))),
    ]);
    const quotas = answers.flatMap((answer) => (answer.ok && answer.value.perNode > 0 ? answer.value : []));
    if (!stock.ok && quotas.length === 0) return undefined;
    return { ...(stock.ok && { outOfStock: !stock.value.includes(true) }), ...(quotas.length > 0 && { quotas }) };
  }

  inStock(
    { shape, flexible, ocpus, memoryGb }: Hardware,
    availabilityDomain: string,
    deadlineMs: number,
  ): Promise<boolean> {
    const wanted = {
      instanceShape: shape,
      instanceShapeConfig: flexible ? { ocpus, memoryInGBs: memoryGb } : undefined,
    };
    return this.#stock.get(JSON.stringify([availabilityDomain, wanted]), deadlineMs, async () => {
      // OCI makes reports in the root compartment only.
      const { tenancy } = await this.#client.signer();
      const body = { compartmentId: tenancy, availabilityDomain, shapeAvailabilities: [wanted] };
      const call: Call = {
        service: "iaas",
        path: ["computeCapacityReports"],
        right: "manage compute-capacity-reports",
      };
      const { value } = await this.#client.write({ ...call, method: "POST", body }, reportSchema, deadlineMs);
      return !/OUT_OF_HOST_CAPACITY|HARDWARE_NOT_SUPPORTED/.test(value.shapeAvailabilities[0].availabilityStatus);
    });
  }

  async quota(limit: string, hardware: Hardware, domains: readonly string[], deadlineMs: number): Promise<Quota> {
    const { region } = await this.#client.signer();
    const { compartmentId } = this.#client.config;
    const regional = limit.includes("regional");
    const path = ["services", "compute", "limits", limit, "resourceAvailability"];
    const amounts = await Promise.all(
      (regional ? [undefined] : domains).map((availabilityDomain) =>
        this.#limits.get(`${limit} ${availabilityDomain}`, deadlineMs, async () => {
          const query = { compartmentId, availabilityDomain };
          const call: Call = { service: "limits", path, query, right: "read resource-availability" };
          return Math.max(0, (await this.#client.get(call, availabilitySchema, deadlineMs)).value.available);
        }),
      ),
    );
    return {
      key: `oci ${limit} in ${regional ? region : domains.join(" and ")}`,
      available: amounts.reduce((sum, amount) => sum + amount, 0),
      perNode: needOf(limit, hardware),
    };
  }
}
