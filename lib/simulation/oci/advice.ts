import * as z from "zod";
import { MINUTE_MS } from "../../model/duration.ts";
import type { OciPool } from "./pool.ts";
import { shapeView, usageOf } from "./shapes.ts";
import { bodyOf, shapeConfigSchema, type Tenancy } from "./tenancy.ts";
import { invalid, json, notFound, type Routes } from "./wire.ts";

const STALE_MS = 5 * MINUTE_MS;
const AMPLE = 1_000_000;

const reportSchema = z.object({
  compartmentId: z.string(),
  availabilityDomain: z.string(),
  shapeAvailabilities: z.array(z.object({ instanceShape: z.string(), instanceShapeConfig: shapeConfigSchema })),
});

/** Stock is set for each pool, so a shape is out when every pool of that size in the domain is. */
function isOut(pools: readonly OciPool[], { settings, site }: Tenancy): boolean {
  const isFull = (pool: OciPool): boolean =>
    settings.capacityReport === "stale"
      ? site.clock.now() - pool.stockOutAtMs < STALE_MS
      : pool.staying.length >= pool.behaviour.stock;
  return (pools.length > 0 && pools.every(isFull)) !== (settings.capacityReport === "wrong");
}

/** What `iaas` tells before a launch. */
export function computeRoutes(tenancy: Tenancy): Routes {
  return {
    "GET shapes"(request) {
      const wanted = request.url.searchParams.get("shape");
      return tenancy.list(
        request,
        [...tenancy.shapes.values()].filter(({ name }) => name === (wanted ?? name)).map(shapeView),
      );
    },
    "POST computeCapacityReports"(request) {
      const report = bodyOf(request, reportSchema);
      if (tenancy.settings.capacityReport === "forbidden" || report.compartmentId !== tenancy.id) throw notFound();
      const shapeAvailabilities = report.shapeAvailabilities.map((asked) => {
        const pools = tenancy.pools.filter(
          ({ shape, spec, domains, deletion }) =>
            !deletion &&
            shape.name === asked.instanceShape &&
            domains.includes(report.availabilityDomain) &&
            (shape.fixed ?? spec.cpu / shape.threads === asked.instanceShapeConfig?.ocpus),
        );
        const availabilityStatus = isOut(pools, tenancy) ? "OUT_OF_HOST_CAPACITY" : "AVAILABLE";
        return { ...asked, availabilityStatus, availableCount: null, faultDomain: null };
      });
      return json({ ...report, shapeAvailabilities });
    },
  };
}

export function limitRoutes(tenancy: Tenancy): Routes {
  return {
    "GET services/compute/limits/*/resourceAvailability"(request, limit) {
      tenancy.requireCompartment(request);
      if (tenancy.settings.limits === "forbidden") throw notFound();
      const domain = request.url.searchParams.get("availabilityDomain");
      if (limit.includes("regional") !== (domain === null))
        throw invalid("availabilityDomain does not suit this limit");
      // Quota is set for each pool, so a limit has what its pools have left between them.
      const left = tenancy.pools.flatMap(({ shape, spec, domains, behaviour, staying, deletion }) => {
        const usage = usageOf(shape, spec)[limit];
        if (!usage || deletion || (domain && !domains.includes(domain))) return [];
        return (Math.max(0, behaviour.quota - staying.length) * usage) / (domain ? domains.length : 1);
      });
      const truth =
        left.length > 0
          ? Math.min(
              AMPLE,
              left.reduce((sum, amount) => sum + amount),
            )
          : AMPLE;
      const lie = truth === AMPLE ? -1 : AMPLE;
      return json({ used: null, available: tenancy.settings.limits === "wrong" ? lie : truth });
    },
  };
}

export function autoscalingRoutes(tenancy: Tenancy): Routes {
  return {
    "GET autoScalingConfigurations": (request) =>
      tenancy.list(
        request,
        tenancy.pools
          .filter(({ kind, autoscaled }) => autoscaled && kind === "oci-instance-pool")
          .map(({ ocid, spec }) => ({
            id: ocid.replace("instancepool", "autoscalingconfiguration"),
            displayName: `${spec.name}-autoscaling`,
            isEnabled: true,
            resource: { type: "instancePool", id: ocid },
          })),
      ),
  };
}
