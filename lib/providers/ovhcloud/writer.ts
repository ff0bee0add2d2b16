import { SECOND_MS } from "../../model/duration.ts";
import { type Instance, isLive, type Pool } from "../../model/pool.ts";
import { type Clock, messageOf, sleep } from "../../platform/platform.ts";
import { ProviderError } from "../failure.ts";
import type { Api } from "./api.ts";
import { failureIn } from "./instances.ts";
import { creationOf, type Offer } from "./offers.ts";
import type { Existing, Reader, Reading } from "./reader.ts";
import { Refusal } from "./replies.ts";

const READ_BACKS = 5;

/** OVHcloud has no conditional write, so each write here is checked against a read and sent straight after it. */
export class Writer {
  readonly #api: Api;
  readonly #reader: Reader;
  readonly #clock: Clock;

  constructor(api: Api, reader: Reader, clock: Clock) {
    this.#api = api;
    this.#reader = reader;
    this.#clock = clock;
  }

  /** The receipt is the pool's status beforehand, which tells an old error from one of this resize. */
  async grow(
    id: string,
    { from, to }: { from: number; to: number },
    deadlineMs: number,
  ): Promise<{ receipt?: string }> {
    const reading = await this.#writable(id, deadlineMs);
    const { pool } = reading;
    if (pool.target === to) return {};
    requireTarget(pool, from);
    if (to < from) throw conflict(pool, `cannot grow from ${from} to ${to}`);
    if (pool.bounds && to > pool.bounds.max) throw conflict(pool, `may have ${pool.bounds.max} nodes at most`);
    if ("offer" in reading) {
      await this.#create(reading.offer, to, deadlineMs);
      return {};
    }
    const { record } = reading;
    await this.#api.resize(record.id, to, [], deadlineMs).catch((error: unknown) => {
      // A pool in error may refuse for as long as the error lasts, so demand must spill rather than ask again.
      const failure = error instanceof Refusal && error.status === 409 && failureIn(record.status, `pool ${pool.name}`);
      throw failure ? new ProviderError(failure.kind, failure.message, failure.scope) : error;
    });
    return { receipt: record.status };
  }

  async giveBack(
    id: string,
    { from, floor }: { from: number; floor: number },
    deadlineMs: number,
  ): Promise<{ target: number }> {
    const reading = await this.#writable(id, deadlineMs);
    const { pool } = reading;
    requireTarget(pool, from);
    if ("offer" in reading) return { target: from };
    const live = pool.instances.filter(isLive).length;
    const failed = idsOf(pool.instances.filter(({ state }) => state === "failed"));
    const target = Math.min(from, Math.max(live, floor, reading.record.minNodes));
    if (target === from && (failed.length === 0 || live >= from)) return { target };
    requireAllListed(reading);
    if (target === from) {
      // Nothing can go back, and a failed launch is not known to be tried again by itself.
      await this.#replace(reading, failed, deadlineMs);
    } else {
      // Naming the whole surplus leaves OVHcloud nothing to choose.
      const surplus = Math.max(0, live + failed.length - target);
      await this.#api.resize(reading.record.id, target, failed.slice(0, surplus), deadlineMs);
    }
    return { target };
  }

  async remove(
    id: string,
    { from, instanceIds, replace }: { from: number; instanceIds: readonly string[]; replace: boolean },
    deadlineMs: number,
  ): Promise<{ target: number; removed: string[] }> {
    const reading = await this.#writable(id, deadlineMs);
    const { pool } = reading;
    requireTarget(pool, from);
    const members = idsOf(staying(pool));
    const removed = members.filter((member) => instanceIds.includes(member));
    if (removed.length === 0 || "offer" in reading) return { target: from, removed };
    if (pool.shrinkBarred) throw conflict(pool, `cannot lose a node now. ${pool.shrinkBarred.detail}`);
    if (members.length !== from) throw conflict(pool, `has ${members.length} nodes for a target of ${from}`);
    requireAllListed(reading);
    if (replace) return { target: from, removed: await this.#replace(reading, removed, deadlineMs) };
    const target = from - removed.length;
    const { record } = reading;
    if (target < record.minNodes) throw conflict(pool, `must keep ${record.minNodes} nodes`);
    await this.#api.resize(record.id, target, removed, deadlineMs);
    return { target, removed };
  }

  async deletePool(id: string, deadlineMs: number): Promise<void> {
    const reading = await this.#reader.one(id, deadlineMs);
    if (!reading || "offer" in reading) return;
    const { pool, record } = reading;
    if (pool.origin !== "created") throw conflict(pool, "was not created by Spillway");
    if (record.status === "DELETING") return;
    requireUnbarred(pool);
    if (pool.target + pool.instances.length + record.currentNodes > 0) throw conflict(pool, "is not empty");
    await this.#api.deletePool(record.id, deadlineMs);
  }

  async #writable(id: string, deadlineMs: number): Promise<Reading> {
    const reading = await this.#reader.one(id, deadlineMs);
    if (!reading) throw new ProviderError("conflict", `Pool ${id} no longer exists`);
    requireUnbarred(reading.pool);
    return reading;
  }

  async #create(offer: Offer, size: number, deadlineMs: number): Promise<void> {
    await this.#api.createPool(creationOf(offer, size), deadlineMs).catch((error: unknown) => {
      // An earlier create went through, and the list does not show it yet.
      const taken = error instanceof Refusal && error.failure.kind === "rejected" && /already/i.test(error.message);
      throw taken ? conflict(offer, "exists already") : error;
    });
  }

  async #replace(existing: Existing, ids: string[], deadlineMs: number): Promise<string[]> {
    const { pool, record } = existing;
    await this.#api.resize(record.id, pool.target, ids, deadlineMs);
    return this.#seeReplaced(existing, ids, deadlineMs).catch((error: unknown) => {
      throw new ProviderError("outcome-unknown", `Replacing nodes of pool ${pool.name}: ${messageOf(error)}`);
    });
  }

  /** OVHcloud may ignore names that come with an unchanged size, and no later target would show that. */
  async #seeReplaced({ pool, record }: Existing, ids: string[], deadlineMs: number): Promise<string[]> {
    for (let reads = 1; ; reads++) {
      const fresh = (await this.#writable(pool.id, deadlineMs)).pool;
      const kept = staying(fresh).find(({ id }) => ids.includes(id));
      if (!kept) return ids;
      requireTarget(fresh, pool.target);
      if (reads === READ_BACKS || this.#clock.now() + 2 * SECOND_MS >= deadlineMs) {
        // Deleting a node may lower the size, so that is set again. Neither call can take another node.
        await this.#api.deleteNode(kept.id, deadlineMs);
        await this.#api.resize(record.id, pool.target, [], deadlineMs);
        return [kept.id];
      }
      await sleep(this.#clock, SECOND_MS);
    }
  }
}

function staying(pool: Pool): Instance[] {
  return pool.instances.filter(({ state }) => state !== "leaving");
}

function idsOf(instances: readonly Instance[]): string[] {
  return instances.map(({ id }) => id);
}

function conflict(pool: { name: string }, what: string): ProviderError {
  return new ProviderError("conflict", `Pool ${pool.name} ${what}`);
}

function requireUnbarred(pool: Pool): void {
  if (pool.barred) throw conflict(pool, `gets no writes. ${pool.barred.detail}`);
}

function requireTarget(pool: Pool, from: number): void {
  if (pool.target !== from) throw conflict(pool, `now has a target of ${pool.target}, not ${from}`);
}

/** The pool and its nodes are two answers. A size worked out from a list that lags would cost a working node. */
function requireAllListed({ pool, record }: Existing): void {
  if (record.currentNodes > pool.instances.length) {
    throw conflict(pool, `counts ${record.currentNodes} nodes, but only ${pool.instances.length} are listed`);
  }
}
