/** The part of `fetch` that we use, so that a runtime or a simulation can supply a light one. */
export type Fetch = (url: string, init: FetchInit) => Promise<FetchResponse>;

export interface FetchInit {
  method: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

export interface FetchResponse {
  status: number;
  headers: { get(name: string): string | null };
  text(): Promise<string>;
  /** Read only for watches, and for answers that may be too large. Null for an answer that is in memory already. */
  readonly body: AsyncIterable<Uint8Array> | null;
}

export interface Clock {
  now(): number;
  /** Calls back once, unless the returned function cancels it. */
  after(ms: number, callback: () => void): () => void;
}

export interface LogEntry {
  level: "debug" | "info" | "warn" | "error";
  message: string;
  fields?: Record<string, string | number | boolean | undefined>;
}

/** Certificates and keys are PEM text. */
export interface TlsOptions {
  ca?: string;
  cert?: string;
  key?: string;
  serverName?: string;
}

/** What a machine with a file system and processes adds. */
export interface Machine {
  /** Makes a path absolute, expanding `~`. `relativeTo` is the file that names it. */
  resolve(path: string, relativeTo?: string): string;
  readText(path: string): Promise<string>;
  /** Runs a credential plugin, without a shell, and returns what it printed. */
  run(command: string, args: readonly string[], env: Record<string, string>, timeoutMs: number): Promise<string>;
}

/** Everything that `lib` takes from its surroundings. */
export interface Platform {
  /** Follows no redirects. */
  fetch: Fetch;
  /** Throws on a runtime that cannot honour the options: verification is never switched off. */
  fetchWithTls(tls: TlsOptions): Fetch;
  clock: Clock;
  /** From 0 up to 1. */
  random(): number;
  log(entry: LogEntry): void;
  env: Readonly<Record<string, string | undefined>>;
  /** Absent in deployed functions, whose config holds its values inline. */
  machine?: Machine;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, ms);
    return () => clearTimeout(timer);
  },
};

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(Math.max(0, ms), resolve));
}

export function randomId(platform: Pick<Platform, "random">): string {
  const part = (): string => Math.floor(platform.random() * 36 ** 6).toString(36);
  return `${part()}${part()}${part()}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
