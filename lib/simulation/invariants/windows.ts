import type { SimulatedPool } from "../cloud.ts";
import type { Call } from "../faults.ts";
import type { Wire } from "../wire.ts";
import type { Ledger } from "./ledger.ts";

/** The gaps between a last read and a write that no client can close, as docs/guarantees.md lists them. */
export class Windows {
  readonly #wire: Wire;
  readonly #ledger: Ledger;
  readonly #nodesReadAtMs = new Map<SimulatedPool, number>();

  constructor(wire: Wire, ledger: Ledger) {
    this.#wire = wire;
    this.#ledger = ledger;
  }

  /** Call it for each write that may be the cause of a removal, which the cloud can carry out later. */
  noteRemoval(pool: SimulatedPool): void {
    const atMs = this.#lastSeenAtMs(({ url }) => url.pathname === "/api/v1/nodes" && !url.searchParams.has("continue"));
    if (atMs !== undefined) this.#nodesReadAtMs.set(pool, atMs);
  }

  /** Whether the node joined too late for the pool's latest removal to know of it. */
  joinedUnseen(pool: SimulatedPool, nodeName: string): boolean {
    return this.#ledger.joinedAtMs(nodeName) >= (this.#nodesReadAtMs.get(pool) ?? Infinity);
  }

  /** Whether the write now landing on an OVHcloud pool undoes a person's resize that its fresh read did not show. */
  overwritesUnseen(pool: SimulatedPool): boolean {
    if (pool.kind !== "ovhcloud") return false;
    const path = this.#wire.current?.url.pathname;
    const sinceMs = this.#lastSeenAtMs(({ method, url }) => method === "GET" && url.pathname === path) ?? Infinity;
    return this.#ledger.events.some(
      (event) => event.pool === pool && event.kind === "resized" && event.by === "person" && event.atMs >= sinceMs,
    );
  }

  /**
   * The moment that the sender of the call now landing last saw by such a read. One from before its commit does not
   * count, so that leaving out the re-read widens no window.
   */
  #lastSeenAtMs(isRead: (call: Call) => boolean): number | undefined {
    const { calls, current } = this.#wire;
    if (!current) return undefined;
    const isCommit = ({ method, url }: Call): boolean => method === "PUT" && url.pathname.endsWith("/spillway-state");
    const last = calls.findLast((call) => call.caller === current.caller && (isRead(call) || isCommit(call)));
    return last && isRead(last) ? (last.staleFromMs ?? last.atMs) : current.atMs;
  }
}
