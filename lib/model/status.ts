import * as z from "zod";
import { POOL_KINDS } from "./pool.ts";

const note = z.object({ reason: z.string(), detail: z.string() });

const poolStatus = z.object({
  id: z.string(),
  name: z.string(),
  kind: z.enum(POOL_KINDS),
  origin: z.enum(["user", "offered", "created"]),
  target: z.number(),
  ready: z.number(),
  /** Ordered, and not yet a usable node. */
  unfilled: z.number(),
  min: z.number(),
  max: z.number(),
  priority: z.number(),
  /** Of one node. */
  pricePerHour: z.number(),
  /** Why it gets no writes. */
  barred: note.optional(),
  backoff: z.object({ untilMs: z.number(), failures: z.number(), kind: z.string(), message: z.string() }).optional(),
});
export type PoolStatus = z.infer<typeof poolStatus>;

/** Like pods that wait for the same reason. */
const pendingStatus = note.extend({
  /** As `namespace/name`. Saved status keeps the first few. */
  pods: z.array(z.string()),
  count: z.number(),
  /** For each pool, `scale-up` if it grows for them, `ranked-lower` if it could, or why it does not help. */
  pools: z.array(note.extend({ pool: z.string(), retryAtMs: z.number().optional() })),
});
export type PendingStatus = z.infer<typeof pendingStatus>;

const holdStatus = z.object({
  key: z.string(),
  source: z.string(),
  /** Such as "3 nodes of gpu" or "room for 20 pods". */
  asks: z.string(),
  /** Nodes or pods that no pool can give. */
  unmet: z.number(),
  expiresAtMs: z.number().optional(),
});
export type HoldStatus = z.infer<typeof holdStatus>;

/** What one plan found. */
export const reportSchema = z.object({
  nodes: z.object({
    ready: z.number(),
    unready: z.number(),
    starting: z.number(),
    unregistered: z.number(),
    longUnregistered: z.number(),
    cpuMillis: z.number(),
    memoryBytes: z.number(),
  }),
  healthy: z.boolean(),
  limits: z.object({ nodes: z.number().optional(), cpu: z.number().optional(), memory: z.number().optional() }),
  pools: z.array(poolStatus),
  unschedulablePods: z.number(),
  pending: z.array(pendingStatus),
  holds: z.array(holdStatus),
  /** What needs a person. */
  problems: z.array(note),
});
export type Report = z.infer<typeof reportSchema>;

/** The heartbeat, with the last pass's report and the pools' sizes over the last day. */
export const statusSchema = z.object({
  observedAtMs: z.number(),
  finishedAtMs: z.number(),
  report: reportSchema,
  /** Oldest first; a sample holds only the pools whose target changed, and the first holds all. */
  history: z.array(z.object({ atMs: z.number(), targets: z.record(z.string(), z.number()) })),
});
export type Status = z.infer<typeof statusSchema>;

/** What the last scale-down scan found. */
export const scanSchema = z.object({
  scannedAtMs: z.number(),
  /** How soon the next scan is worth making. */
  everyMs: z.number().optional(),
  /** In Unix seconds, by a digest of the node's uid, so that 5,000 nodes stay small. */
  unneededSince: z.record(z.string(), z.number()),
  /** Since when every scan has found a consolidation worth making. */
  replaceableSinceMs: z.number().optional(),
  /** How many nodes stay for each reason. */
  keptCounts: z.record(z.string(), z.number()),
  /** The first few hundred nodes that stay. */
  kept: z.array(note.extend({ node: z.string(), pool: z.string().optional() })),
});
export type Scan = z.infer<typeof scanSchema>;

export const journalEntrySchema = z.object({
  atMs: z.number(),
  /** A `spill` is a grow that follows another pool's failure. */
  kind: z.enum(["grow", "spill", "failure", "give-back", "consolidate", "drain", "undo", "remove", "delete-pool"]),
  pool: z.string(),
  detail: z.string(),
});
export type JournalEntry = z.infer<typeof journalEntrySchema>;

const byLabel = z.record(z.string(), z.number()).default(() => ({}));

/** Totals since the state was made. */
export const countersSchema = z.object({
  nodesAdded: z.number().default(0),
  /** By `empty`, `underutilized`, `unready` or `consolidation`. */
  nodesRemoved: byLabel,
  /** By the kind of failure. */
  failedScaleUps: byLabel,
  /** By `succeeded` or `failed`. */
  evictions: byLabel,
  unregisteredRemoved: z.number().default(0),
  poolsCreated: z.number().default(0),
  poolsDeleted: z.number().default(0),
  failovers: z.number().default(0),
  /** From seeing a failure to the next pool's resize, summed over `failovers`. */
  failoverSeconds: z.number().default(0),
});
export type Counters = z.infer<typeof countersSchema>;
