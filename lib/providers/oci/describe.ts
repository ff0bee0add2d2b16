import type { Pool } from "../../model/pool.ts";
import { attempt } from "../failure.ts";
import type { OciClient } from "./client.ts";
import { scoped, scopesOf } from "./scopes.ts";
import type { Blueprint, PoolService, Reading } from "./service.ts";
import type { Shapes } from "./shapes.ts";
import { templateOf, type TemplateSource } from "./template.ts";

const MOST_OKE_NODES = 1000;

/** A pool as the core sees it, with what the provider needs to act on it. */
export interface Found {
  pool: Pool;
  service: PoolService;
  /** The pool itself, or for an offered one the pool that it would be a copy of. */
  reading: Reading;
  /** Absent when the pool has no template. */
  source?: TemplateSource;
}

/** `adapt` turns the reading's blueprint into that of a copy. */
export async function describe(
  { client, shapes }: { client: OciClient; shapes: Shapes },
  service: PoolService,
  reading: Reading,
  deadlineMs: number,
  adapt: (blueprint: Blueprint) => Blueprint = (blueprint) => blueprint,
): Promise<Found> {
  const { region } = await client.signer();
  const { ocid, name, size, domains, tags, definition, barred, shrinkBarred } = reading;
  const oke = service.kind === "oke-node-pool";
  // A pool whose shape cannot be read can still be resized, and its nodes may serve as its template.
  const described = await attempt(async (): Promise<TemplateSource> => {
    const blueprint = adapt(await reading.blueprint(deadlineMs));
    const hardware = await Promise.all(blueprint.shapes.map((choice) => shapes.hardware(choice, deadlineMs)));
    return { oke, region, domains, tags, blueprint, hardware };
  });
  const source = described.ok ? described.value : undefined;
  const template = source && templateOf(source);
  const scopes = scopesOf(source?.hardware.map(({ shape }) => shape) ?? [ocid], domains, region);
  const sizeAdvice = template?.capacity["ephemeral-storage"]
    ? undefined
    : "Its boot volume's size is unknown. Set resources.ephemeral-storage in its entry under pools.";
  const pool: Pool = {
    id: ocid,
    name,
    kind: service.kind,
    origin: "user",
    optedIn: false,
    target: size,
    bounds: oke ? { min: 0, max: Math.max(MOST_OKE_NODES, size) } : undefined,
    instances: reading.members.map(({ hasMachine: _hasMachine, domain, ...instance }) =>
      instance.failure ? { ...instance, failure: scoped(instance.failure, scopes, domain) } : instance,
    ),
    barred,
    shrinkBarred,
    template,
    templateAdvice: described.ok
      ? sizeAdvice
      : `${described.failure.message} Or describe its nodes with resources in its entry under pools.`,
    definition,
    scopes,
    nodeHints: { instanceAnnotation: "oci.oraclecloud.com/instance-id" },
  };
  return { pool, service, reading, source };
}
