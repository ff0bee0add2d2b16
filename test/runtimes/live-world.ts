import { setTimeout as sleep } from "node:timers/promises";
import type { WireRequest } from "../../lib/simulation/cloud.ts";
import type { Call } from "../../lib/simulation/faults.ts";
import { deliver } from "../../lib/simulation/network.ts";
import { Process } from "../../lib/simulation/process.ts";
import { HTTP_TOKEN, type PoolOptions } from "../../lib/simulation/stage.ts";
import { World } from "../../lib/simulation/world.ts";
import { NEVER, serveOnLoopback } from "./loopback.ts";

/** A token for each function, which the simulated cluster accepts alike. */
export const TOKENS = { TOKEN: "run", TOKEN_RECONCILE: "reconcile", TOKEN_LISTEN: "listen", TOKEN_WEBHOOK: "webhook" };

/** A simulated cluster and its clouds, served on loopback in real time, with the invariants checked as ever. */
export async function liveWorld(name: string, pools: Record<string, PoolOptions>, settings: object = {}) {
  const [api, oci, ovhcloud] = await Promise.all([
    serveOnLoopback(answer),
    serveOnLoopback(answer),
    serveOnLoopback(answer),
  ]);
  const switches = { oci: { origin: oci.origin }, ovhcloud: { origin: ovhcloud.origin } };
  const world = new World({ scheduled: false, startMs: Date.now(), switches });
  for (const [pool, options] of Object.entries(pools)) {
    world.addPool(pool, { bootMs: 500, failAfterMs: 500, startup: { readyAfterMs: 100 }, ...options });
  }
  const caller = new Process("deployment", world.clock, 0);

  function answer({ method, url, headers, body }: WireRequest) {
    const address = url.href.replace(api.origin, world.cluster.origin);
    const call: Call = { atMs: Date.now(), caller, method, url: new URL(address) };
    if (Object.values(TOKENS).some((token) => headers.authorization === `Bearer ${token}`)) {
      headers.authorization = `Bearer ${world.cluster.token}`;
    }
    world.wire.calls.push(call);
    world.wire.current = call;
    const reply = deliver(world.wire.servers, world.clock, address, { method, headers, body });
    world.wire.current = undefined;
    // On a busy machine the simulated clock trails, which clients would take for skew.
    const date = new Date().toUTCString();
    return live.withholdsReply(call) ? NEVER : { ...reply, headers: { ...reply.headers, date } };
  }

  const providers = world.clouds.inUse.map((cloud) => cloud.providerConfig());
  const cluster = { name, server: api.origin, token: "${TOKEN}" };

  let isOver = false;
  async function followRealTime() {
    for (; !isOver; await sleep(20)) await world.runFor(Date.now() - world.clock.now());
  }
  const running = followRealTime();
  running.catch(() => {});

  const live = {
    world,
    config: { cluster, providers, pools: world.config.pools, http: { token: HTTP_TOKEN }, ...settings },
    /** Replace it to let calls have their effect, but never be answered. */
    withholdsReply: (() => false) as (call: Call) => boolean,
    /** Rejects if an invariant was broken. */
    async stop() {
      isOver = true;
      for (const server of [api, oci, ovhcloud]) server.close();
      await running;
    },
  };
  return live;
}
