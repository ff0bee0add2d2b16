export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;

const UNIT_NS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12 };
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Reads a Go duration such as `90s` or `1h30m` into milliseconds. Text that is no duration gives undefined. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0;
  let nanoseconds = 0;
  let length = 0;
  for (const [part, amount, unit = ""] of unsigned.matchAll(PART)) {
    nanoseconds += Math.round(Number(amount) * (UNIT_NS[unit] ?? 0));
    length += part.length;
  }
  if (length === 0 || length < unsigned.length || nanoseconds > 2 ** 63) return undefined;
  return (text.startsWith("-") ? 0 - nanoseconds : nanoseconds) / 1e6;
}

/** Writes a Go duration, to the nearest second. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / SECOND_MS));
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  const written = Object.entries(parts).flatMap(([unit, amount]) => (amount > 0 ? `${amount}${unit}` : []));
  return written.join("") || "0s";
}
