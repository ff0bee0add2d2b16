import * as z from "zod";
import type { Pool } from "../../model/pool.ts";
import type { Listing } from "../../reconcile/provider.ts";
import { attempt, failureOf, ProviderError } from "../failure.ts";
import type { Api } from "./api.ts";
import { idOf, isCreatedId, type Offer, offersOf } from "./offers.ts";
import { type Setting, toOfferedPool, toPool } from "./pools.ts";
import { type NodeHead, nodeRecord, type PoolHead, type PoolRecord, poolRecord } from "./records.ts";
import { parse, Refusal } from "./replies.ts";

export type Existing = { pool: Pool; record: PoolRecord };
export type Reading = Existing | { pool: Pool; offer: Offer };

/** Reads pools afresh. A pool and its nodes are asked for together, so that a write can follow within one round trip. */
export class Reader {
  readonly #api: Api;
  readonly #setting: Setting;

  constructor(api: Api, setting: Setting) {
    this.#api = api;
    this.#setting = setting;
  }

  async list(deadlineMs: number): Promise<Listing> {
    const { config, facts } = this.#setting;
    const [heads, nodes] = await Promise.all([
      this.#heads(deadlineMs),
      attempt(() => this.#api.nodes(deadlineMs)),
      facts.refresh(deadlineMs),
    ]);
    await facts.lookUp(
      heads.map(({ flavor }) => String(flavor)),
      deadlineMs,
    );
    const listing: Listing = { pools: [], unreadable: [] };
    for (const head of heads) {
      try {
        if (!nodes.ok) throw new ProviderError(nodes.failure.kind, nodes.failure.message);
        listing.pools.push(this.#existing(head, nodes.value).pool);
      } catch (error) {
        listing.unreadable.push({ id: idOf(config, head), name: head.name, failure: failureOf(error) });
      }
    }
    listing.pools.push(...offersOf(config, heads).map((offer) => toOfferedPool(facts, offer)));
    return listing;
  }

  /** Undefined when the pool is gone. */
  async one(id: string, deadlineMs: number): Promise<Reading | undefined> {
    if (isCreatedId(this.#setting.config, id)) return this.#search(id, deadlineMs);
    try {
      const [head, nodes] = await Promise.all([this.#api.pool(id, deadlineMs), this.#api.nodesOf(id, deadlineMs)]);
      return head.status === "DELETED" ? undefined : this.#existing(head, nodes);
    } catch (error) {
      // A new pool and a wrong cluster id answer 404 too, so only the cluster's own list can say that a pool is gone.
      if (error instanceof Refusal && error.status === 404) return this.#search(id, deadlineMs);
      throw error;
    }
  }

  async #search(id: string, deadlineMs: number): Promise<Reading | undefined> {
    const { config, facts } = this.#setting;
    const [heads, nodes] = await Promise.all([this.#heads(deadlineMs), this.#api.nodes(deadlineMs)]);
    const head = heads.find((candidate) => idOf(config, candidate) === id);
    if (head) return this.#existing(head, nodes);
    const offer = offersOf(config, heads).find((candidate) => candidate.id === id);
    return offer && { pool: toOfferedPool(facts, offer), offer };
  }

  async #heads(deadlineMs: number): Promise<PoolHead[]> {
    return (await this.#api.pools(deadlineMs)).filter(({ status }) => status !== "DELETED");
  }

  #existing(head: PoolHead, nodes: readonly NodeHead[]): Existing {
    const record = parse(poolRecord, head, `pool ${head.name}`);
    const own = nodes.filter(({ nodePoolId }) => nodePoolId === head.id);
    const records = parse(z.array(nodeRecord), own, `the nodes of pool ${head.name}`);
    return { pool: toPool(this.#setting, idOf(this.#setting.config, head), record, records), record };
  }
}
