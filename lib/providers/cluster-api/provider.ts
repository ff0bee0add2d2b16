import type { ClusterApiConfig } from "../../config/providers/cluster-api.ts";
import { hasStatus } from "../../kubernetes/client.ts";
import type { Pool } from "../../model/pool.ts";
import type { Finding, Listing, Provider, Result } from "../../reconcile/provider.ts";
import type { ProviderContext } from "../context.ts";
import { checkRights, judgeListing } from "./diagnose.ts";
import { apiFailure, failureText, launchFailure } from "./failure.ts";
import { Management } from "./management.ts";
import { type Group, idOf, scopeOf, standingOf, toPool } from "./pool.ts";
import { checkComplete, GroupReader } from "./read.ts";
import { Resize } from "./resize.ts";
import { describeNextNode } from "./template.ts";

const TRIES = 3;

export function createClusterApiProvider(config: ClusterApiConfig, context: ProviderContext): Provider {
  const management = new Management(config, context);
  const reader = new GroupReader(management, config);

  /**
   * A 409 or a 404 changed nothing, and is mostly a controller's status update or a Machine that has just gone, so the
   * work starts over from a fresh read.
   */
  async function attempt<Value>(work: () => Promise<Value>): Promise<Result<Value>> {
    for (let tries = 1; ; tries++) {
      try {
        return { ok: true, value: await work() };
      } catch (error) {
        if (hasStatus(error, 404)) management.forget();
        if (!hasStatus(error, 404, 409) || tries === TRIES) return { ok: false, failure: apiFailure(error) };
      }
    }
  }

  async function describe(group: Group, deadlineMs: number): Promise<Pool> {
    checkComplete(group);
    if (!standingOf(group).optedIn) return toPool(group, {});
    const nextNode = await describeNextNode(group.object, (reference) =>
      management.infrastructureTemplate(reference, deadlineMs),
    );
    return toPool(group, nextNode);
  }

  async function list(deadlineMs: number): Promise<Listing> {
    const { groups, unreadable } = await reader.all(deadlineMs);
    const pools = await Promise.all(
      groups.map((group) =>
        describe(group, deadlineMs).catch((error: unknown) => {
          unreadable.push({ id: idOf(group), name: group.object.metadata.name, failure: apiFailure(error) });
          return [];
        }),
      ),
    );
    return { pools: pools.flat(), unreadable };
  }

  return {
    name: "cluster-api",

    listPools: (deadlineMs) => attempt(() => list(deadlineMs)),

    readPool: (id, deadlineMs) =>
      attempt(async () => {
        const group = await reader.poll(id, deadlineMs);
        return group && describe(group, deadlineMs);
      }),

    // Other kinds fail Machine by Machine. A condition that is False is normal during boot, so it is no failure.
    findFailure: ({ id }, _trace, deadlineMs) =>
      attempt(async () => {
        const head = id.startsWith("MachinePool/") ? await reader.head(id, deadlineMs) : undefined;
        if (head?.object.status?.phase !== "Failed") return {};
        return { failure: launchFailure(id, failureText(head.object.status), scopeOf(head)) };
      }),

    hints: () => Promise.resolve(new Map()),

    grow: (id, { from, to }, deadlineMs) =>
      attempt(async () => {
        await new Resize(reader, context.kube, id, from, deadlineMs).grow(to);
        return {};
      }),

    giveBack: (id, { from, floor }, deadlineMs) =>
      attempt(() => new Resize(reader, context.kube, id, from, deadlineMs).giveBack(floor)),

    remove: (id, { from, instanceIds, replace }, deadlineMs) =>
      attempt(() => new Resize(reader, context.kube, id, from, deadlineMs).remove(instanceIds, replace)),

    async diagnose(deadlineMs) {
      const findings: Finding[] = [];
      const result = await attempt(async () => {
        const listing = await list(deadlineMs);
        const api = await management.api(deadlineMs);
        findings.splice(0, Infinity, ...judgeListing(api, listing));
        findings.push(...(await checkRights(api, listing.pools, deadlineMs)));
      });
      return result.ok ? findings : [...findings, { check: "Cluster API", ok: false, detail: result.failure.message }];
    },
  };
}
