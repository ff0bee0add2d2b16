import { MINUTE_MS } from "../../model/duration.ts";
import { apiVersionOf, type Kind } from "./kinds.ts";
import { ApiError, type KubeObject, textOf } from "./object.ts";
import type { Change, ObjectStore } from "./store.ts";

const CHANGES_KEPT = 1000;

export interface Watched {
  kind: Kind;
  query: URLSearchParams;
  filter: (object: KubeObject) => boolean;
}

/** Serves watches, resuming from a resourceVersion for as long as the changes since are remembered. */
export class Watches {
  readonly #store: ObjectStore;
  readonly #recent: Change[] = [];
  readonly #open = new Set<() => void>();

  constructor(store: ObjectStore) {
    this.#store = store;
    store.onChange((change) => {
      if (this.#recent.push(change) > 2 * CHANGES_KEPT) this.#recent.splice(0, CHANGES_KEPT);
    });
  }

  /** Ends every watch and forgets the past, as a restart does. */
  reset(): void {
    this.#recent.length = 0;
    for (const end of this.#open) end();
  }

  async *stream(watched: Watched, signal: AbortSignal): AsyncIterable<Uint8Array> {
    const { clock } = this.#store;
    const from = Number(watched.query.get("resourceVersion"));
    if (from > 0 && from < this.#store.revision - this.#recent.length) {
      const object = new ApiError(410, "Expired", `too old resource version: ${from}`);
      yield Buffer.from(`${JSON.stringify({ type: "ERROR", object })}\n`);
      return;
    }
    let unsent = this.#backlog(watched.kind, from).reduce((text, change) => text + lineOf(change, watched), "");
    let isOpen = true;
    let wake = (): void => {};
    const push = (line: string): void => {
      unsent += line;
      if (line) wake();
    };
    const bookmark = (): void => push(this.#bookmark(watched));
    const end = (): void => {
      isOpen = false;
      wake();
    };
    const timeoutMs = Number(watched.query.get("timeoutSeconds")) * 1000 || 30 * MINUTE_MS;
    const stops = [
      this.#store.onChange((change) => push(lineOf(change, watched))),
      clock.after(timeoutMs, () => [bookmark(), end()]),
    ];
    const markLater = (): void => void stops.push(clock.after(MINUTE_MS, () => [bookmark(), markLater()]));
    markLater();
    this.#open.add(end);
    signal.addEventListener("abort", end);
    try {
      while (isOpen || unsent) {
        signal.throwIfAborted();
        if (!unsent) await new Promise<void>((resolve) => (wake = resolve));
        const chunk = unsent;
        unsent = "";
        if (chunk) yield Buffer.from(chunk);
      }
      signal.throwIfAborted();
    } finally {
      for (const stop of stops) stop();
      this.#open.delete(end);
      signal.removeEventListener("abort", end);
    }
  }

  #backlog({ kind }: Kind, from: number): Change[] {
    if (from > 0) return this.#recent.filter(({ object }) => Number(object.metadata.resourceVersion) > from);
    return this.#store.list(kind).map((object) => ({ type: "ADDED", object }));
  }

  #bookmark({ kind, query }: Watched): string {
    if (query.get("allowWatchBookmarks") !== "true") return "";
    const metadata = { resourceVersion: `${this.#store.revision}` };
    return `${JSON.stringify({ type: "BOOKMARK", object: { kind: kind.kind, apiVersion: apiVersionOf(kind), metadata } })}\n`;
  }
}

/** An object that enters or leaves the selection is added or deleted, as far as the watcher can tell. */
function lineOf({ type, object, previous }: Change, { kind, filter }: Watched): string {
  if (object.kind !== kind.kind) return "";
  const was = previous !== undefined && filter(previous);
  const is = type !== "DELETED" && filter(object);
  if (!was && !is) return "";
  const seen = was ? (is ? "MODIFIED" : "DELETED") : "ADDED";
  return `{"type":"${seen}","object":${textOf(object, apiVersionOf(kind))}}\n`;
}
