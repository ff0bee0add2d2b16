import { nodePlatform } from "../../../functions/node/platform.ts";
import { divideSettings } from "../../../infra/settings.ts";

export interface Setup {
  /** The built bundles. */
  dist: string;
  configs: object[];
  /** What `${NAME}` in the configs reads. */
  env: Record<string, string>;
  invocationSeconds: number;
}

/** One running deployment, whose schedule has fired once. */
export interface Driver {
  /** Puts anything on its queue. */
  send(message: unknown): Promise<unknown>;
  fetch(path: string, init?: { method?: string; headers?: Record<string, string> }): Promise<{ status: number }>;
  logs: any[];
  stop: () => Promise<void>;
}

/** As `spillway-deploy` would store them. */
export function settingsOf({ configs, env }: Setup) {
  const files = configs.map((config, index) => ({ file: `${index}.json`, text: JSON.stringify(config) }));
  return divideSettings(files, nodePlatform({ env, machine: false }));
}

export function parseLogLine(line: string) {
  return line.startsWith("{") ? JSON.parse(line) : { level: "raw", message: line };
}
