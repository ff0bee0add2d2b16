import { type Platform, systemClock } from "../../lib/platform/platform.ts";
import { nodeFetch } from "./fetch.ts";
import { createLog, type LogOptions } from "./log.ts";
import { nodeMachine } from "./machine.ts";

export interface NodePlatformOptions extends LogOptions {
  /** Default: the process's environment. */
  env?: Platform["env"];
  /** False in a deployed function, which reads no files and runs no plugins. */
  machine?: boolean;
}

export function nodePlatform({ env = process.env, machine = true, ...logging }: NodePlatformOptions = {}): Platform {
  return {
    fetch: nodeFetch(),
    fetchWithTls: nodeFetch,
    clock: systemClock,
    random: Math.random,
    log: createLog(logging, env),
    env,
    machine: machine ? nodeMachine(env) : undefined,
  };
}
