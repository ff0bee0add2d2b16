import type { Platform } from "../../lib/platform/platform.ts";
import type { LogOptions, Output } from "../node/log.ts";

/** Everything that a command takes from its process. */
export interface Shell {
  stdout: Output;
  stderr: Output;
  stdin(): AsyncIterable<Uint8Array>;
  env: Platform["env"];
  platform(logging: LogOptions): Promise<Platform>;
  /** From this call on, being asked to stop aborts the signal and no longer ends the process. */
  stopSignal(): AbortSignal;
}

export interface CommonOptions {
  config?: string;
  json?: boolean;
}

export const DEFAULT_CONFIG = "spillway.yaml";
export const EXIT = { ok: 0, failed: 1, badInput: 2 } as const;

export const DUMP_COMMAND =
  "kubectl get -A -o json nodes,pods,daemonsets,pdb,pvc,pv,storageclasses,csinodes,csidrivers,csistoragecapacities,volumeattachments,namespaces,cluster-api > dump.json";
