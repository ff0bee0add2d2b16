import picocolors from "picocolors";
import type { LogEntry, Platform } from "../../lib/platform/platform.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;

export interface Output {
  write(text: string): unknown;
  isTTY?: boolean;
}

export interface LogOptions {
  /** Default: standard output. */
  logTo?: Output;
  /** Default: `text` on a terminal, else `json`. */
  logFormat?: "json" | "text";
  /** Default: SPILLWAY_LOG_LEVEL, else `info`. */
  logLevel?: LogEntry["level"];
}

export type Colors = ReturnType<typeof picocolors.createColors>;

/** Spells out the characters with which a cluster's or a cloud's text could drive a terminal or forge a line. */
export function harmless(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function colorsFor(output: Output, env: Platform["env"]): Colors {
  return picocolors.createColors(output.isTTY === true && !env.NO_COLOR && env.TERM !== "dumb");
}

export function createLog(options: LogOptions, env: Platform["env"]): Platform["log"] {
  const { logTo = process.stdout, logFormat = logTo.isTTY ? "text" : "json" } = options;
  const level = options.logLevel ?? LOG_LEVELS.find((name) => name === env.SPILLWAY_LOG_LEVEL) ?? "info";
  const colors = colorsFor(logTo, env);
  return (entry) => {
    if (LOG_LEVELS.indexOf(entry.level) < LOG_LEVELS.indexOf(level)) return;
    const time = new Date().toISOString();
    logTo.write(`${logFormat === "json" ? asJson(time, entry) : asText(time, entry, colors)}\n`);
  };
}

function asJson(time: string, { level, message, fields }: LogEntry): string {
  const own = { time, level, message };
  // They come first, and no field replaces them.
  return harmless(JSON.stringify({ ...own, ...fields, ...own }));
}

function asText(time: string, { level, message, fields = {} }: LogEntry, colors: Colors): string {
  const paint = { debug: colors.dim, info: colors.cyan, warn: colors.yellow, error: colors.red }[level];
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${/^[^\s"]+$/.test(`${value}`) ? value : JSON.stringify(value)}`);
  const line = `${colors.dim(`${time.slice(0, 19)}Z`)} ${paint(level.padEnd(5))} ${harmless(message)}`;
  return pairs.length > 0 ? `${line}  ${colors.dim(harmless(pairs.join(" ")))}` : line;
}
