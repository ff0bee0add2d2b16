import type { Taint } from "../model/node.ts";
import type { PoolKind } from "../model/pool.ts";
import type { Clock } from "../platform/platform.ts";

/** Header names are lower case. */
export interface WireRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body: string;
}

export interface WireReply {
  status: number;
  headers?: Record<string, string>;
  body?: string;
  /** For a watch, in place of `body`. */
  stream?: (signal: AbortSignal) => AsyncIterable<Uint8Array>;
}

/** Answers at once; the network adds the delays and the faults. */
export interface Server {
  serves(url: URL): boolean;
  handle(request: WireRequest): WireReply;
}

/** A machine's kubelet, as it registers. Amounts are Kubernetes quantities. */
export interface Registration {
  name: string;
  providerId?: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  taints: readonly Taint[];
  capacity: Record<string, string>;
  allocatable: Record<string, string>;
}

/** What really happened in a cloud. Invariants are checked against these records, never against Spillway's own. */
export type CloudEvent = { pool: SimulatedPool } & (
  | { kind: "resized"; from: number; to: number; by: "api" | "person" | "cloud" }
  /** Any accepted write through the API that is not a resize, such as marking a Machine. */
  | { kind: "written"; what: string }
  | { kind: "launch-failed"; cause: "capacity" | "quota" }
  /** Recorded before its node leaves the cluster. `named` is false when the cloud chose it. */
  | { kind: "terminated"; machine: SimulatedMachine; named: boolean; by: "api" | "person" | "cloud" }
  | { kind: "pool-created" | "pool-deleted"; by: "api" | "person" }
);

/** What a simulated cloud is plugged into. */
export interface Site {
  clock: Clock;
  random(): number;
  registerNode(node: Registration): void;
  /** The machine is gone, and its pods with it. */
  unregisterNode(name: string): void;
  record(event: CloudEvent): void;
}

/** A pool in any cloud. `cpu` and `memoryGi` are a node's capacity; each cloud reserves what the real one does. */
export interface PoolSpec {
  name: string;
  cpu: number;
  memoryGi: number;
  gpus?: number;
  size?: number;
  min?: number;
  max?: number;
  /** Counted from 1. */
  zone?: number;
  labels?: Record<string, string>;
  taints?: Taint[];
}

/** How a pool behaves from now on; a scenario may change it at any time. */
export interface Behaviour {
  /** How many machines it can have before launches fail for capacity. */
  stock: number;
  /** Likewise for quota. */
  quota: number;
  bootMs: number;
  /** From a launch to its failure being visible. */
  failAfterMs: number;
  /** When false, new machines run but never join the cluster. */
  registers: boolean;
}

export interface SimulatedMachine {
  id: string;
  nodeName: string;
  state: "booting" | "running" | "failed" | "leaving";
  registered: boolean;
}

export interface SimulatedPool {
  /** As the provider reports it. */
  readonly id: string;
  readonly kind: PoolKind;
  readonly spec: PoolSpec;
  readonly behaviour: Behaviour;
  readonly target: number;
  readonly machines: readonly SimulatedMachine[];
  resizeByHand(target: number): void;
  deleteByHand(): void;
}

export interface SimulatedCloud {
  readonly pools: readonly SimulatedPool[];
  /** Its first `size` machines are running and registered at once. */
  addPool(spec: PoolSpec, behaviour?: Partial<Behaviour>): SimulatedPool;
  /** Its entry under `providers`, with made-up credentials. */
  providerConfig(): Record<string, unknown>;
  /** Makes every token that it has issued invalid. */
  expireTokens(): void;
}

export const USUAL_BEHAVIOUR: Behaviour = {
  stock: Infinity,
  quota: Infinity,
  bootMs: 30_000,
  failAfterMs: 10_000,
  registers: true,
};
