import type { ObjectMeta } from "kubernetes-types/meta/v1.d.ts";
import { type Clock, messageOf } from "../platform/platform.ts";
import { hasStatus, type KubeClient, KubeError, type Query } from "./client.ts";

const FIRST_PAGE = 50;
/** The server is asked to end each watch after this long, so one that outlasts it has lost its connection unnoticed. */
const WATCH_S = 15;
const SILENCE_MARGIN_MS = 3000;
const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;

interface KubeObject {
  metadata?: ObjectMeta;
}

export interface Watcher<Item> {
  resource: string;
  query: Query;
  /** Starts the stream, and starts it again after changes were missed. Gives one small page; `hasMore` if there are others. */
  onList(items: Item[], hasMore: boolean): void;
  onChange(item: Item): void;
  /** It was deleted, or no longer matches the query. */
  onGone(item: Item): void;
}

type WatchEvent<Item> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Item }
  | { type: "ERROR"; object: { code?: number; message?: string } };

/** One value for each line. A last line that was cut short is dropped: resuming the watch sends it again. */
export async function* readJsonLines<Value>(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Value> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
}

/**
 * Reports every change from now until `untilMs`, resuming through faults. Throws at once if the resource does not exist,
 * and at the end if it was failing then.
 */
export function watch<Item extends KubeObject>(
  kube: KubeClient,
  watcher: Watcher<Item>,
  untilMs: number,
  signal?: AbortSignal,
): Promise<void> {
  return new Watch(kube, watcher, untilMs, signal).run();
}

class Watch<Item extends KubeObject> {
  readonly #kube: KubeClient;
  readonly #watcher: Watcher<Item>;
  readonly #untilMs: number;
  readonly #signal: AbortSignal | undefined;
  /** Where to resume; absent when a list must come first. */
  #version: string | undefined;
  #retryAfterMs = 0;

  constructor(kube: KubeClient, watcher: Watcher<Item>, untilMs: number, signal: AbortSignal | undefined) {
    this.#kube = kube;
    this.#watcher = watcher;
    this.#untilMs = untilMs;
    this.#signal = signal;
  }

  async run(): Promise<void> {
    const { clock } = this.#kube.platform;
    let faults: unknown[] = [];
    while (!this.#isOver()) {
      const startMs = clock.now();
      try {
        this.#version ??= await this.#list();
        await this.#follow(hasStatus(faults.at(-1), 401));
        faults = [];
      } catch (error) {
        if (hasStatus(error, 404)) throw error;
        if (hasStatus(error, 410)) this.#version = undefined;
        else if (faults.push(error) === 2) this.#warn(error);
      }
      // Counted from the attempt's start: a watch that lasted resumes at once, and one that keeps ending cannot spin.
      const nextMs = startMs + Math.min(SHORTEST_PAUSE_MS * 2 ** Math.max(0, faults.length - 1), LONGEST_PAUSE_MS);
      const pauseMs = Math.min(Math.max(nextMs - clock.now(), this.#retryAfterMs), this.#untilMs - clock.now());
      this.#retryAfterMs = 0;
      if (pauseMs > 0) await new Promise<void>((resolve) => afterOrOnAbort(clock, pauseMs, this.#signal, resolve));
    }
    if (faults.length > 0 && !this.#signal?.aborted) throw faults.at(-1);
  }

  #isOver(): boolean {
    return this.#kube.platform.clock.now() >= this.#untilMs || this.#signal?.aborted === true;
  }

  #warn(error: unknown): void {
    this.#kube.platform.log({ level: "warn", message: `A watch keeps failing, and is retried: ${messageOf(error)}` });
  }

  async #list(): Promise<string | undefined> {
    const { resource, query } = this.#watcher;
    const page = await this.#kube.get<{ items?: Item[]; metadata: { resourceVersion?: string; continue?: string } }>(
      resource,
      this.#untilMs,
      { ...query, limit: `${FIRST_PAGE}` },
    );
    this.#watcher.onList(page.items ?? [], Boolean(page.metadata.continue));
    return page.metadata.resourceVersion;
  }

  async #follow(renew: boolean): Promise<void> {
    const { clock } = this.#kube.platform;
    const { resource, query } = this.#watcher;
    const { fetch, headers: credentials } = await this.#kube.connection.authorize(renew);
    const url = this.#kube.url(resource, {
      ...query,
      watch: "true",
      resourceVersion: this.#version,
      allowWatchBookmarks: "true",
      timeoutSeconds: `${WATCH_S}`,
    });
    const abort = new AbortController();
    const limitMs = Math.min(WATCH_S * 1000 + SILENCE_MARGIN_MS, this.#untilMs - clock.now());
    const cancel = afterOrOnAbort(clock, limitMs, this.#signal, () => abort.abort());
    try {
      const headers = { ...credentials, accept: "application/json", "user-agent": "spillway" };
      const response = await fetch(url, { method: "GET", headers, signal: abort.signal });
      const body = response.status === 200 && response.body;
      if (!body) {
        this.#retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || 0;
        throw new KubeError(`Watching ${resource} answered ${response.status}`, response.status);
      }
      for await (const event of readJsonLines<WatchEvent<Item>>(body)) this.#report(event);
    } catch (error) {
      if (!abort.signal.aborted) throw error;
    } finally {
      cancel();
      abort.abort();
    }
  }

  #report(event: WatchEvent<Item>): void {
    if (event.type === "ERROR") {
      throw new KubeError(`Watching ${this.#watcher.resource}: ${event.object.message}`, event.object.code ?? 500);
    }
    this.#version = event.object.metadata?.resourceVersion;
    if (event.type === "DELETED") this.#watcher.onGone(event.object);
    else if (event.type !== "BOOKMARK") this.#watcher.onChange(event.object);
  }
}

/** Calls back once, on whichever comes first, unless the returned function cancels it. */
function afterOrOnAbort(clock: Clock, ms: number, signal: AbortSignal | undefined, callback: () => void): () => void {
  const fire = (): void => {
    cancel();
    callback();
  };
  const cancelTimer = clock.after(signal?.aborted ? 0 : ms, fire);
  const cancel = (): void => {
    cancelTimer();
    signal?.removeEventListener("abort", fire);
  };
  signal?.addEventListener("abort", fire);
  return cancel;
}
