import pLimit from "p-limit";
import type { ClusterEvent } from "../kubernetes/events.ts";
import { ClusterReader } from "../kubernetes/read.ts";
import { answerRequest, deleteRequest } from "../kubernetes/requests.ts";
import type { PoolAction, RequestAction } from "../planning/actions.ts";
import { Draft } from "../planning/draft.ts";
import { type Outcome, recordOutcome } from "../planning/outcomes.ts";
import type { Plan } from "../planning/plan.ts";
import { matchNodes } from "../planning/pools/members.ts";
import { messageOf } from "../platform/platform.ts";
import { type Effect, writeNode } from "./act-on-nodes.ts";
import { type Cluster, log } from "./cluster.ts";
import type { Provider } from "./provider.ts";

export interface Acted {
  /** The plan's state with the answers taken in. */
  draft: Draft;
  /** A resize failed, so its demand should go elsewhere at once. */
  needsFallback: boolean;
  events: ClusterEvent[];
}

/** Carries out a committed plan. Everything goes out together, and no action's failure stops another. */
export async function act(
  cluster: Cluster,
  plan: Plan,
  owners: ReadonlyMap<string, Provider>,
  deadlineMs: number,
): Promise<Acted> {
  const limit = pLimit(16);
  const effects = await Promise.all(
    plan.actions.map((action) => {
      if ("request" in action) return limit(() => writeRequest(cluster, action, deadlineMs));
      if ("node" in action) return limit(() => writeNode(cluster, action, deadlineMs));
      return changePool(cluster, plan, owners.get(action.pool), action, deadlineMs);
    }),
  );
  const draft = new Draft(cluster.config, plan.state, cluster.kube.now());
  for (const effect of effects) effect.takeIn?.(draft);
  const needsFallback = effects.some((effect) => effect.needsFallback);
  return { draft, needsFallback, events: effects.flatMap(({ events = [] }) => events) };
}

async function changePool(
  cluster: Cluster,
  plan: Plan,
  provider: Provider | undefined,
  action: PoolAction,
  deadlineMs: number,
): Promise<Effect> {
  const write = plan.state.pools[action.pool]?.write;
  if (!provider || !write) throw new Error(`The plan has no saved intent for ${action.pool}`);
  const outcome =
    (await recheck(cluster, plan, action, deadlineMs)) ?? (await writePool(provider, action, write.token, deadlineMs));
  if (!outcome.ok) {
    const { kind, message } = outcome.failure;
    log(cluster, "warn", `Could not ${action.kind}: ${message}`, { pool: action.pool, failure: kind });
  }
  return {
    takeIn: (draft) => recordOutcome(draft, action, outcome),
    needsFallback: action.kind === "grow" && !outcome.ok,
  };
}

async function writePool(provider: Provider, action: PoolAction, token: string, deadlineMs: number): Promise<Outcome> {
  const { pool, from, to } = action;
  const result = await (() => {
    switch (action.kind) {
      case "grow":
        return provider.grow(pool, { from, to, token }, deadlineMs);
      case "give-back":
        return provider.giveBack(pool, { from, floor: action.floor }, deadlineMs);
      case "remove":
        return provider.remove(
          pool,
          { from, instanceIds: action.instanceIds, replace: action.replace, token },
          deadlineMs,
        );
      case "delete-pool":
        if (!provider.deletePool) throw new Error(`${provider.name} reported a pool as created, but cannot delete one`);
        return provider.deletePool(pool, deadlineMs);
    }
  })();
  return result.ok ? { ok: true, target: to, ...(result.value as object) } : result;
}

/** An instance that was given up on may have joined since the pass began, and then it is a node like any other. */
async function recheck(
  { kube }: Cluster,
  plan: Plan,
  action: PoolAction,
  deadlineMs: number,
): Promise<Outcome | undefined> {
  if (action.kind !== "remove" || action.reason !== "never-registered") return undefined;
  const refuse = (message: string): Outcome => ({ ok: false, failure: { kind: "conflict", message } });
  try {
    const nodes = await new ClusterReader(kube, deadlineMs).nodes();
    const matches =
      matchNodes(
        plan.pools.map(({ pool }) => pool),
        nodes,
      ).get(action.pool) ?? [];
    const joined = matches.find(({ instance }) => instance && action.instanceIds.includes(instance.id));
    return joined && refuse(`${joined.node.name} has joined the cluster after all`);
  } catch (error) {
    return refuse(messageOf(error));
  }
}

async function writeRequest(cluster: Cluster, action: RequestAction, deadlineMs: number): Promise<Effect> {
  const { request } = action;
  const fields = { request: `${request.namespace}/${request.name}`, reason: action.reason };
  try {
    if (action.kind === "delete-request") await deleteRequest(cluster.kube, request, deadlineMs);
    else await answerRequest(cluster.kube, request, action.conditions, deadlineMs);
    log(cluster, "info", `ProvisioningRequest: ${action.detail}`, fields);
    return {};
  } catch (error) {
    log(cluster, "warn", `Could not update a ProvisioningRequest: ${messageOf(error)}`, fields);
    return { takeIn: (draft) => draft.lookAgainIn(5000) };
  }
}
