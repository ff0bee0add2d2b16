import * as z from "zod";
import type { Site, WireReply, WireRequest } from "../cloud.ts";
import { USUAL_BEHAVIOUR } from "../cloud.ts";
import type { OciKind, Settings } from "./options.ts";
import { type Definition, OciPool, type OciPoolSpec } from "./pool.ts";
import { type Shape, SHAPES } from "./shapes.ts";
import { ApiError, found, invalid, notFound, paged, timestamp } from "./wire.ts";
import { workRequestView } from "./work-requests.ts";

export const tagsSchema = z.record(z.string().regex(/^[^. ]{1,100}$/), z.string().max(256)).default({});
export const sizeSchema = z.int().min(0).max(1000);
export const shapeConfigSchema = z.object({ ocpus: z.number(), memoryInGBs: z.number().optional() }).nullish();

export function bodyOf<Value>({ body }: WireRequest, schema: z.ZodType<Value>): Value {
  const parsed = schema.safeParse(JSON.parse(body));
  if (!parsed.success) throw invalid(z.prettifyError(parsed.error));
  return parsed.data;
}

/** Labels and taints travel in the start-up script, as a comment that only the simulated machine reads. */
export function startUpScript({ labels, taints }: OciPoolSpec): string {
  return Buffer.from(`#!/bin/sh\n#${JSON.stringify({ labels, taints })}`).toString("base64");
}

export interface Creation {
  kind: OciKind;
  name: string;
  size: number;
  shape: string;
  shapeConfig: z.output<typeof shapeConfigSchema>;
  script?: string;
  domains: string[];
  fields: { freeformTags: Record<string, string> };
}

/** One compartment's resources, and what the services do alike with them. */
export class Tenancy {
  readonly site: Site;
  readonly settings: Settings;
  readonly id: string;
  readonly compartmentId: string;
  readonly clusterId: string;
  readonly shapes = new Map(SHAPES.map((shape) => [shape.name, shape]));
  /** Deleted ones too, since OCI goes on listing them. */
  readonly pools: OciPool[] = [];
  readonly configurations = new Map<string, { id: string; instanceDetails: unknown }>();

  constructor(site: Site, settings: Settings) {
    this.site = site;
    this.settings = settings;
    this.id = `ocid1.tenancy.${settings.realm.id}..simulated`;
    this.compartmentId = `ocid1.compartment.${settings.realm.id}..simulated`;
    this.clusterId = `ocid1.cluster.${settings.realm.id}.sim.simulated`;
  }

  ocid(type: string): string {
    const part = (): string =>
      Math.floor(this.site.random() * 36 ** 6)
        .toString(36)
        .padStart(6, "0");
    return `ocid1.${type}.${this.settings.realm.id}.sim.${part()}${part()}`;
  }

  domain(zone: number): string {
    return `Uocm:${this.settings.region.toUpperCase().replace("ASHBURN-1", "ASHBURN")}-AD-${zone}`;
  }

  shape(name: string): Shape {
    const shape = this.shapes.get(name);
    if (!shape) throw invalid(`Invalid shape ${name}`);
    return shape;
  }

  pool(kind: OciKind, ocid: string): OciPool {
    return found(this.pools.find((pool) => pool.kind === kind && pool.ocid === ocid));
  }

  /** The pool, if the request's precondition holds. */
  writable(kind: OciKind, ocid: string, { headers }: WireRequest): OciPool {
    const pool = this.pool(kind, ocid);
    if (pool.deletion) throw new ApiError(409, "IncorrectState", "The pool is being deleted");
    const etag = headers["if-match"];
    if (etag && etag !== pool.etag) throw new ApiError(412, "NoEtagMatch", "The resource has been modified");
    return pool;
  }

  resize(pool: OciPool, size: number): void {
    if (pool.busy && this.settings.resizeWhileBusy === "refused") throw busy(pool);
    pool.resize(size, "api");
  }

  add(definition: Definition): OciPool {
    const pool = new OciPool(this, definition);
    this.pools.push(pool);
    return pool;
  }

  create({ kind, name, size, shapeConfig, script, domains, fields, ...rest }: Creation): OciPool {
    const shape = this.shape(rest.shape);
    if (!shape.fixed === !shapeConfig) throw invalid("Flexible shapes need a shape config, and others take none");
    const ocpus = shapeConfig?.ocpus ?? shape.fixed?.ocpus ?? 0;
    const memoryGi = shapeConfig?.memoryInGBs ?? shape.fixed?.memoryGb ?? ocpus * (shape.arm ? 6 : 16);
    const comment =
      Buffer.from(script ?? "", "base64")
        .toString()
        .split("\n#")[1] ?? "{}";
    const spec = {
      ...(JSON.parse(comment) as object),
      name,
      cpu: ocpus * shape.threads,
      memoryGi,
      gpus: shape.fixed?.gpus,
    };
    const offeredAs = fields.freeformTags["spillway-pool"];
    const behaviour = { ...USUAL_BEHAVIOUR, ...this.settings.newPoolBehaviour };
    const pool = this.add({ id: offeredAs && `oci/${offeredAs}`, kind, spec, shape, domains, behaviour, fields });
    this.site.record({ pool, kind: "pool-created", by: "api" });
    pool.resize(size, "api");
    return pool;
  }

  requireCompartment({ url }: WireRequest): void {
    const asked = url.searchParams.get("compartmentId");
    if (!asked) throw new ApiError(400, "MissingParameter", "Missing compartmentId");
    if (asked !== this.compartmentId) throw notFound();
  }

  list(request: WireRequest, items: readonly unknown[]): WireReply {
    this.requireCompartment(request);
    return paged(items, request, this.settings);
  }

  listWorkRequests(kind: OciKind, request: WireRequest): WireReply {
    const ocid = request.url.searchParams.get("resourceId");
    const pools = this.pools.filter((pool) => pool.kind === kind && pool.ocid === (ocid ?? pool.ocid));
    const views = pools.flatMap((pool) =>
      pool.workRequests.map((each) => workRequestView(each, this.compartmentId, this.settings)),
    );
    return this.list(request, this.settings.workRequestOrder === "newest-first" ? views.reverse() : views);
  }

  errorsOf(kind: OciKind, id: string): unknown[] {
    const all = this.pools.flatMap((pool) => (pool.kind === kind ? pool.workRequests : []));
    const { errors } = found(all.find((request) => request.id === id));
    return errors.map(({ atMs, ...error }) => ({ ...error, timestamp: timestamp(atMs, this.settings) }));
  }
}

export function busy(pool: OciPool): ApiError {
  return new ApiError(409, "IncorrectState", `${pool.ocid} Must be in State 'Running'`);
}
