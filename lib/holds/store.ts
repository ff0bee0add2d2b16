import type { ConfigMap } from "kubernetes-types/core/v1.d.ts";
import pLimit from "p-limit";
import * as z from "zod";
import { askSchema } from "../config/holds.ts";
import type { Config } from "../config/schema.ts";
import { hasStatus, type KubeClient, path } from "../kubernetes/client.ts";
import { decodeSaved, encodeSaved, NewerStateError, type Saved } from "../kubernetes/store.ts";
import { digest } from "../model/digest.ts";

const STATE_LABEL = "spillway.dev/hold";
const SOURCE_LABEL = "spillway.dev/source";

export interface Access {
  config: Config;
  kube: KubeClient;
}

const demandSchema = z.object({
  ask: askSchema,
  sinceMs: z.number(),
  expiresAtMs: z.number(),
  /** Its source's caps. The function that plans does not read the `http` section, where they are set. */
  caps: z.object({ maxHolds: z.number(), maxNodes: z.number(), maxPods: z.number() }),
});
export type Demand = z.output<typeof demandSchema>;

const recordSchema = z.object({
  source: z.string(),
  key: z.string(),
  /** The place of the last delivery in its sender's order. */
  order: z.number(),
  /** Until then the record stays, so that a late or replayed delivery is known for what it is. */
  forgetAtMs: z.number(),
  /** Absent in a tombstone. */
  demand: demandSchema.optional(),
});
export type HoldRecord = z.output<typeof recordSchema>;
export type StoredHold = Demand & { source: string; key: string };

export function liveDemand(record: HoldRecord | undefined, nowMs: number): Demand | undefined {
  return record?.demand && record.demand.expiresAtMs > nowMs ? record.demand : undefined;
}

function collectionOf({ config }: Access): string {
  return path`/api/v1/namespaces/${config.cluster.stateNamespace}-holds/configmaps`;
}

function nameOf({ source, key }: { source: string; key: string }): string {
  return `${source}-${digest(key, 20)}`;
}

export async function readRecord(
  access: Access,
  id: { source: string; key: string },
  deadlineMs: number,
): Promise<Saved<HoldRecord>> {
  const found = await access.kube.find<ConfigMap>(
    `${collectionOf(access)}/${encodeURIComponent(nameOf(id))}`,
    deadlineMs,
  );
  return found ? decodeSaved(found, recordSchema) : {};
}

/** False if another writer came first. */
export async function writeRecord(
  access: Access,
  record: HoldRecord,
  version: string | undefined,
  deadlineMs: number,
): Promise<boolean> {
  const labels = { [STATE_LABEL]: record.demand ? "active" : "ended", [SOURCE_LABEL]: record.source };
  const metadata = { name: nameOf(record), labels, resourceVersion: version };
  const body = { apiVersion: "v1", kind: "ConfigMap", metadata, data: encodeSaved(record) };
  try {
    if (version) await access.kube.write("PUT", `${collectionOf(access)}/${metadata.name}`, body, deadlineMs);
    else await access.kube.write("POST", collectionOf(access), body, deadlineMs);
    return true;
  } catch (error) {
    if (hasStatus(error, 409) || (version && hasStatus(error, 404))) return false;
    throw error;
  }
}

interface Listed {
  record: HoldRecord;
  version?: string;
}

function listRecords(access: Access, labelSelector: string, deadlineMs: number): Promise<Listed[]> {
  const { kube } = access;
  const understand = (object: ConfigMap): Listed | undefined => {
    const name = object.metadata?.name;
    const { value, version, damage = "its name is not that of its key" } = decodeOrExplain(object);
    if (value && nameOf(value) === name) return { record: value, version };
    kube.platform.log({
      level: "warn",
      message: "Skipped a stored hold; delete its ConfigMap",
      fields: { name, damage },
    });
    return undefined;
  };
  // The API server lists a namespace that does not exist as empty.
  return kube.list(collectionOf(access), { labelSelector }, understand, deadlineMs);
}

function decodeOrExplain(object: ConfigMap): Saved<HoldRecord> {
  try {
    return decodeSaved(object, recordSchema);
  } catch (error) {
    if (error instanceof NewerStateError) return { damage: error.message };
    throw error;
  }
}

/** The stored holds that have neither expired nor been released, oldest first. */
export async function listStoredHolds(access: Access, deadlineMs: number, source?: string): Promise<StoredHold[]> {
  const selector = `${STATE_LABEL}=active${source ? `,${SOURCE_LABEL}=${source}` : ""}`;
  const listed = await listRecords(access, selector, deadlineMs);
  return listed
    .flatMap(({ record }) => {
      const demand = liveDemand(record, access.kube.now());
      return demand ? { source: record.source, key: record.key, ...demand } : [];
    })
    .sort((a, b) => a.sinceMs - b.sinceMs);
}

/** Turns expired holds into tombstones, and deletes those that no delivery can need any more. */
export async function sweepHolds(access: Access, deadlineMs: number): Promise<void> {
  const { kube } = access;
  const sweep = async ({ record, version }: Listed): Promise<void> => {
    // What is left of a large backlog waits for the next sweep.
    if (liveDemand(record, kube.now()) || kube.platform.clock.now() > deadlineMs - 1000) return;
    if (record.forgetAtMs <= kube.now()) {
      const options = { preconditions: { resourceVersion: version } };
      await kube.write("DELETE", `${collectionOf(access)}/${nameOf(record)}`, options, deadlineMs).catch((error) => {
        if (!hasStatus(error, 404, 409)) throw error;
      });
    } else if (record.demand) {
      await writeRecord(access, { ...record, demand: undefined }, version, deadlineMs);
    }
  };
  const limit = pLimit(8);
  await Promise.all((await listRecords(access, STATE_LABEL, deadlineMs)).map((listed) => limit(sweep, listed)));
}
