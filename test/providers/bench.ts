import { KubeClient } from "../../lib/kubernetes/client.ts";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import type { Failure, Instance, Pool } from "../../lib/model/pool.ts";
import type { Fetch } from "../../lib/platform/platform.ts";
import type { ProviderContext } from "../../lib/providers/context.ts";
import type { OrderTrace, Provider, Result } from "../../lib/reconcile/provider.ts";
import { VirtualClock } from "../../lib/simulation/clock.ts";
import type {
  Behaviour,
  CloudEvent,
  PoolSpec,
  Registration,
  Server,
  SimulatedCloud,
  SimulatedPool,
  Site,
} from "../../lib/simulation/cloud.ts";
import { seededRandom, simulatedFetch, simulatedPlatform } from "../../lib/simulation/network.ts";

const CALL_MS = 20_000;
const RETRY_MS = 15_000;
const TRIES = 80;

/** A cluster reduced to the list of its Nodes, and a record of what the cloud did. */
export class TestSite implements Site {
  readonly clock = new VirtualClock();
  readonly random = seededRandom(7);
  readonly nodes = new Map<string, Registration>();
  readonly events: CloudEvent[] = [];

  registerNode(node: Registration) {
    this.nodes.set(node.name, node);
  }

  unregisterNode(name: string) {
    this.nodes.delete(name);
  }

  record(event: CloudEvent) {
    // The machine is copied, since whether it had a node matters as of now.
    this.events.push(event.kind === "terminated" ? { ...event, machine: { ...event.machine } } : event);
  }
}

export interface Subject {
  cloud: SimulatedCloud;
  servers: readonly Server[];
  /** Called again for each cold start. */
  createProvider(context: ProviderContext): Provider;
  /** The shortages that this cloud, as it is set up, gives no sign of. */
  silentAbout?: readonly ("capacity" | "quota")[];
}

export function valueOf<Value>(result: Result<Value>): Value {
  if (!result.ok) throw new Error(`The provider failed with ${result.failure.kind}: ${result.failure.message}`);
  return result.value;
}

/** A provider and its simulated cloud in virtual time, with the patience that the core has. */
export class Bench<Tested extends Subject = Subject> {
  readonly site = new TestSite();
  readonly subject: Tested;
  readonly cloud: Tested["cloud"];
  readonly provider: Provider;
  outage?: "refuses" | "hangs";
  #losesReply = false;
  #tokens = 0;

  constructor(setUp: (site: Site) => Tested) {
    this.subject = setUp(this.site);
    this.cloud = this.subject.cloud;
    this.provider = this.coldProvider();
  }

  coldProvider(): Provider {
    const platform = simulatedPlatform(this.#fetch, this.site.clock);
    const authorize = async () => ({ fetch: this.#fetch, headers: {} });
    const kube = new KubeClient(platform, { server: "https://kubernetes.test", authorize });
    return this.subject.createProvider({ platform, kube, file: "spillway.yaml", isConfigured: () => true });
  }

  readonly #fetch: Fetch = async (url, init) => {
    if (this.outage === "refuses") throw new Error("connection refused");
    if (this.outage === "hangs") {
      await new Promise((_, reject) => init.signal.addEventListener("abort", () => reject(init.signal.reason)));
    }
    const targets = () => this.cloud.pools.map(({ target }) => target).join();
    let resized = false;
    const watched = this.subject.servers.map((server): Server => ({
      serves: (address) => server.serves(address),
      handle(request) {
        const before = targets();
        const reply = server.handle(request);
        resized = targets() !== before;
        return reply;
      },
    }));
    const response = await simulatedFetch(watched, this.site.clock)(url, init);
    if (!resized || !this.#losesReply) return response;
    this.#losesReply = false;
    throw new Error("connection reset");
  };

  /** The next request that changes a pool's target has its effect, and no answer. */
  loseReplyToNextResize() {
    this.#losesReply = true;
  }

  addPool(spec: Partial<PoolSpec> & { name: string }, behaviour?: Partial<Behaviour>) {
    return this.cloud.addPool({ cpu: 4, memoryGi: 16, min: 0, max: 10, ...spec }, behaviour);
  }

  /** Every call is also held to its deadline. */
  async call<Value>(work: (provider: Provider, deadlineMs: number) => Promise<Value>): Promise<Value> {
    const deadlineMs = this.site.clock.now() + CALL_MS;
    const value = await this.site.clock.finish(work(this.provider, deadlineMs));
    if (this.site.clock.now() > deadlineMs) throw new Error("The provider answered after its deadline");
    return value;
  }

  settle() {
    return this.site.clock.run(12 * MINUTE_MS);
  }

  async read({ id }: { id: string }): Promise<Pool> {
    return valueOf(await this.call((provider, deadlineMs) => provider.readPool(id, deadlineMs)))!;
  }

  grow({ id }: { id: string }, from: number, to: number, token = `token-${this.#tokens++}`) {
    return this.call((provider, deadlineMs) => provider.grow(id, { from, to, token }, deadlineMs));
  }

  giveBack({ id }: { id: string }, from: number, floor = 0) {
    return this.call((provider, deadlineMs) => provider.giveBack(id, { from, floor }, deadlineMs));
  }

  remove(
    { id }: { id: string },
    from: number,
    instanceIds: string[],
    options: { replace?: boolean; token?: string } = {},
  ) {
    const change = { from, instanceIds, replace: false, token: `token-${this.#tokens++}`, ...options };
    return this.call((provider, deadlineMs) => provider.remove(id, change, deadlineMs));
  }

  /** Tries again for as long as the cloud says that nothing happened. */
  async patiently<Value>(write: () => Promise<Result<Value>>): Promise<Result<Value>> {
    for (let tries = 1; ; tries++) {
      const result = await write();
      if (result.ok || tries === TRIES || !["conflict", "throttled"].includes(result.failure.kind)) return result;
      await this.site.clock.run(RETRY_MS);
    }
  }

  async giveBackAll(pool: SimulatedPool, floor = 0) {
    valueOf(await this.patiently(async () => this.giveBack(pool, (await this.read(pool)).target, floor)));
    await this.settle();
  }

  async removeAll(pool: SimulatedPool, instances: readonly Instance[], options: { replace?: boolean } = {}) {
    let left = instances.map(({ id }) => id);
    for (let round = 0; round < instances.length && left.length > 0; round++) {
      const { removed } = valueOf(
        await this.patiently(async () => this.remove(pool, (await this.read(pool)).target, left, options)),
      );
      left = left.filter((id) => !removed.includes(id));
    }
    if (left.length > 0) throw new Error(`The provider never removed ${left.join(", ")}`);
    await this.settle();
  }

  /** What the core would conclude of a pool now. */
  async failureOf(pool: SimulatedPool, trace: OrderTrace): Promise<Failure | undefined> {
    const seen = await this.read(pool);
    const failed = seen.instances.find(({ state }) => state === "failed");
    if (failed) return failed.failure;
    return valueOf(await this.call((provider, deadlineMs) => provider.findFailure(seen, trace, deadlineMs))).failure;
  }

  /** Grows, then polls until the order is filled or fails. */
  async growUntilFailure(pool: SimulatedPool, from: number, to: number): Promise<Failure | undefined> {
    const [startedAtMs, wanted] = [this.site.clock.now(), this.working(pool).length + to - from];
    const result = await this.patiently(() => this.grow(pool, from, to));
    if (!result.ok) return result.failure;
    for (let tries = 0; tries < TRIES && this.working(pool).length < wanted; tries++) {
      const failure = await this.failureOf(pool, { ageMs: this.site.clock.now() - startedAtMs, ...result.value });
      if (failure) return failure;
      await this.site.clock.run(RETRY_MS);
    }
    return undefined;
  }

  /** The sorted names of the pool's machines that are Nodes and are staying. */
  working(pool: SimulatedPool): string[] {
    const staying = pool.machines.filter(({ state, nodeName }) => state === "running" && this.site.nodes.has(nodeName));
    return staying.map(({ nodeName }) => nodeName).sort();
  }

  /** The Nodes that the core would take for this instance. */
  nodesOf(pool: Pool, instance: Instance): string[] {
    const annotation = pool.nodeHints?.instanceAnnotation ?? "";
    return [...this.site.nodes.values()]
      .filter(
        ({ name, providerId, annotations }) =>
          (providerId ? instance.providerIds.includes(providerId) : instance.nodeName === name) ||
          annotations?.[annotation] === instance.id,
      )
      .map(({ name }) => name);
  }

  /** The machines that were Nodes when they were terminated. */
  lostNodes() {
    return this.site.events.flatMap((event) =>
      event.kind === "terminated" && event.machine.registered
        ? { node: event.machine.nodeName, named: event.named }
        : [],
    );
  }
}
