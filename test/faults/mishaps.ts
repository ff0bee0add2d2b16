import type { ConfigMap } from "kubernetes-types/core/v1.d.ts";
import { keyOf } from "../../lib/simulation/kubernetes/object.ts";
import type { World } from "../../lib/simulation/world.ts";
import type { Dice } from "./dice.ts";
import { pickPod } from "./scenario.ts";

/** Does something to the world, and says what; undefined if there was nothing to do it to. */
export type Mishap = (world: World, dice: Dice) => string | undefined | Promise<string | undefined>;

function toPool(act: (pool: World["pools"][number], dice: Dice, world: World) => string | undefined): Mishap {
  return (world, dice) => {
    const pool = dice.pick(world.pools.filter((one) => !isDeleted(world, one)));
    const done = pool && act(pool, dice, world);
    return done && `${pool.spec.name} ${done}`;
  };
}

function isDeleted(world: World, pool: World["pools"][number]): boolean {
  return world.cloudEvents.some((event) => event.pool === pool && event.kind === "pool-deleted");
}

function toNode(act: (name: string, world: World, dice: Dice) => void): Mishap {
  return (world, dice) => {
    const name = dice.pick(world.nodes())?.metadata.name;
    if (name) act(name, world, dice);
    return name;
  };
}

/** Ordinary life, which every seed has. */
export const DEMAND: Record<string, Mishap> = {
  "workload scaled": (world, dice) => {
    const { name } = dice.pick(world.cluster.list("ReplicaSet")).metadata;
    const replicas = dice.pick([0, 0, 1, 2, 3, 4, 6]);
    world.scale(name, replicas);
    return `${name} to ${replicas}`;
  },
  "bare pod": (world, dice) => {
    const name = `task-${world.cluster.revision}`;
    const options = pickPod(dice, world);
    world.addPod(name, options);
    world.clock.after(dice.seconds(10, 60), () => world.cluster.remove("Pod", `default/${name}`));
    return `${name} ${JSON.stringify(options)}`;
  },
};

export const MISHAPS: Record<string, Mishap> = {
  hold: async (world, dice) => {
    const ask = dice.pick([
      { pool: "a", nodes: dice.between(1, 4) },
      { pods: dice.between(1, 3), pod: { requests: { cpu: "3" } }, consumers: { app: "web" } },
    ]);
    const request = { ...ask, duration: `${dice.between(15, 60)}s` };
    // The webhook function may die too.
    const answer = await world.hold(dice.pick(["x", "y"]), request).catch((error: Error) => {
      if (!error.message.endsWith("was killed")) throw error;
    });
    return `${JSON.stringify(request)} answered ${answer?.status}`;
  },
  "overlapping passes": (world, dice) => {
    for (const delayMs of [0, 25, dice.between(50, 400)]) world.clock.after(delayMs, () => world.functions.wake());
    return "three wake-ups";
  },
  "cold start": (world) => {
    world.functions.coldStart();
    return "of every function";
  },
  "expired tokens": (world) => {
    for (const cloud of world.clouds.inUse) cloud.expireTokens();
    return "in every cloud";
  },
  "API server restart": (world) => {
    world.cluster.restart();
    return "ends watches and pages";
  },
  "stock-out": toPool((pool, dice) => `has stock for ${(pool.behaviour.stock = pool.target + dice.between(0, 1))}`),
  "quota cut": toPool((pool, dice) => `has quota for ${(pool.behaviour.quota = pool.target + dice.between(0, 2))}`),
  "late delivery": toPool((pool, dice) => `boots in ${(pool.behaviour.bootMs = dice.seconds(40, 80))} ms`),
  "nodes never register": toPool((pool) => `registers: ${(pool.behaviour.registers = false)}`),
  "person resizes": toPool((pool, dice) => {
    const target = dice.between(pool.spec.min ?? 0, pool.spec.max ?? 0);
    if (target === pool.target) return undefined;
    pool.resizeByHand(target);
    return `to ${target}`;
  }),
  "person deletes a pool": toPool((pool) => {
    if (pool.spec.name === "a") return undefined;
    pool.deleteByHand();
    return "is deleted";
  }),
  "person cordons": toNode((name, world) => world.cluster.patch("Node", name, { spec: { unschedulable: true } })),
  "person taints": toNode((name, world) => world.cluster.kubelets.taint(name, { key: "repair", effect: "NoSchedule" })),
  "node goes unready": toNode((name, world, dice) => {
    world.cluster.kubelets.setReady(name, false);
    world.clock.after(
      dice.seconds(5, 120),
      () => world.cluster.get("Node", name) && world.cluster.kubelets.setReady(name, true),
    );
  }),
  "budget forbids evictions": (world, dice) => {
    world.addBudget("web", { maxUnavailable: 0 });
    world.clock.after(dice.seconds(5, 90), () => world.addBudget("web", { maxUnavailable: 1 }));
    return "of web";
  },
  "deleted state": (world) => {
    if (!world.state) return undefined;
    world.deleteState();
    return "all of it";
  },
  "damaged state": (world, dice) => {
    const saved = dice.pick(world.cluster.list<ConfigMap>("ConfigMap", "spillway"));
    if (!saved) return undefined;
    const json = dice.pick([saved.data?.json?.slice(0, 20), '{"pools":7}', null]);
    world.cluster.patch("ConfigMap", keyOf(saved), { data: { json } });
    return `${saved.metadata.name} is now ${json}`;
  },
};
