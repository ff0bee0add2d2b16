import { MINUTE_MS } from "../../lib/model/duration.ts";
import { type Fault, isWrite } from "../../lib/simulation/faults.ts";
import type { World } from "../../lib/simulation/world.ts";
import { actionsOf } from "./actions.ts";
import { CALL_FAULTS, mayBeStale, MESSAGE_FAULTS } from "./call-faults.ts";
import { Dice } from "./dice.ts";
import { DEMAND, type Mishap, MISHAPS } from "./mishaps.ts";
import { RACES } from "./races.ts";
import { buildWorld } from "./scenario.ts";
import { traceOf } from "./trace.ts";

/** Most faults need only a few events to show, and some need a history. */
const STORMS_MS = [30_000, 45_000, 60_000, 2 * MINUTE_MS];
const CALM_MS = 15 * MINUTE_MS;
const SKEW = "clock skew";
const STALE = "stale read";

export const FAULT_NAMES = [...Object.keys({ ...CALL_FAULTS, ...MESSAGE_FAULTS, ...MISHAPS, ...RACES }), SKEW, STALE];

export interface Outcome {
  failure?: string;
  /** One name for each time that it really happened. */
  faults: string[];
  actions: string[];
  /** `everything` adds the reads that went well. */
  trace: (everything?: boolean) => string;
}

/** A storm of faults, then calm until the world is at rest. The seed decides everything. */
export async function runTrial(seed: number): Promise<Outcome> {
  const trial = new Trial(seed);
  const failure = await failureOf(trial.run());
  const { world, notes } = trial;
  const trace = (everything = false) => traceOf(world, notes, everything);
  return { failure, faults: trial.faults(), actions: actionsOf(world), trace };
}

export function failureOf(run: Promise<void>): Promise<string | undefined> {
  return run.then(
    () => undefined,
    (error: Error) => ("invariant" in error ? error.message : error.stack),
  );
}

class Trial {
  readonly world: World;
  readonly notes: { atMs: number; text: string }[] = [];
  readonly #dice: Dice;
  /** Each seed has only some kinds of fault: all at once would mostly stop anything from happening. */
  readonly #enabled: Set<string>;
  readonly #happened: string[] = [];
  readonly #names = new Map<Fault | undefined, string>();

  constructor(seed: number) {
    const dice = (this.#dice = new Dice(~seed));
    this.world = buildWorld(seed, dice, (text) => this.notes.push({ atMs: 0, text }));
    const share = dice.pick([0.1, 0.25, 0.5]);
    this.#enabled = new Set(FAULT_NAMES.filter(() => dice.chance(share)));
  }

  faults(): string[] {
    return [...this.#happened, ...this.world.wire.calls.flatMap(({ fault }) => this.#names.get(fault) ?? [])];
  }

  async run(): Promise<void> {
    const { world } = this;
    const dice = this.#dice;
    const mishaps = this.#among(MISHAPS);
    this.#breakCalls();
    this.#breakQueue();
    if (this.#enabled.has(STALE)) this.#lagReads();
    if (this.#enabled.has(SKEW)) this.#skewClocks();
    this.#race();
    for (const endMs = world.clock.now() + dice.pick(STORMS_MS); world.clock.now() < endMs;) {
      if (mishaps.length > 0 && dice.chance(0.7)) await this.#befall(...dice.pick(mishaps));
      if (dice.chance(0.6)) await this.#befall(...dice.pick(Object.entries(DEMAND)));
      // Short gaps land the next event inside the pass that this one set off.
      const gapMs = dice.pick([dice.between(200, 900), dice.seconds(2, 15), dice.seconds(15, 45)]);
      await world.runFor(Math.min(gapMs, Math.max(1, endMs - world.clock.now())));
    }
    this.#note("the faults stop");
    for (const { behaviour } of world.pools) {
      Object.assign(behaviour, { stock: Infinity, quota: Infinity, registers: true, bootMs: 4000 });
    }
    await world.settle(CALM_MS);
    // An answer of the wrong shape may end an invocation in any way; nothing else may expose a programming error.
    const bug = world.functions.errors.find((error) => error instanceof TypeError || error instanceof RangeError);
    if (bug && !this.#enabled.has("malformed body")) throw bug;
  }

  #breakCalls(): void {
    const dice = this.#dice;
    const rate = dice.pick([0.01, 0.03, 0.06]);
    const callFaults = this.#among(CALL_FAULTS);
    this.world.faults.add((call) => {
      // Writes are few, and most of what can go wrong is next to one.
      if (callFaults.length === 0 || !dice.chance(isWrite(call) ? 5 * rate : rate)) return undefined;
      const [name, make] = dice.pick(callFaults);
      const fault = make(dice, call);
      if (fault) this.#names.set(fault, name);
      return fault;
    });
  }

  /** A cloud that lags does so often, and only the few reads just after a change can show it. */
  #lagReads(): void {
    const stale: Fault = { kind: "stale", ms: 10_000 };
    this.#names.set(stale, STALE);
    this.world.faults.add((call) => (mayBeStale(call) && this.#dice.chance(0.4) ? stale : undefined));
  }

  #breakQueue(): void {
    const dice = this.#dice;
    const messageFaults = this.#among(MESSAGE_FAULTS);
    this.world.functions.queue.copies = ({ cause }) => {
      if (messageFaults.length === 0 || !dice.chance(0.3)) return [0];
      const [name, make] = dice.pick(messageFaults);
      const delays = make(dice);
      this.#count(name, `${cause} ${JSON.stringify(delays)}`);
      return delays;
    };
  }

  #skewClocks(): void {
    const dice = this.#dice;
    this.world.functions.nextSkewMs = () => {
      const skewMs = dice.pick([dice.seconds(-2, 2), dice.seconds(-120, 120)]);
      this.#count(SKEW, `${skewMs} ms in a new instance`);
      return skewMs;
    };
  }

  /** Drains come late, often after the storm, so each race waits for its one chance even then. */
  #race(): void {
    for (const [name, race] of Object.entries(RACES).filter(() => this.#dice.chance(0.3))) {
      const end = this.world.faults.add((call) => {
        const detail = race(this.world, call);
        if (!detail) return;
        this.#count(name, detail);
        end();
      }, false);
    }
  }

  async #befall(name: string, mishap: Mishap): Promise<void> {
    const detail = await mishap(this.world, this.#dice);
    if (detail) this.#count(name, detail);
  }

  #among<Value>(table: Record<string, Value>): [string, Value][] {
    return Object.entries(table).filter(([name]) => this.#enabled.has(name));
  }

  #count(name: string, detail: string): void {
    this.#happened.push(name);
    this.#note(`${name}: ${detail}`);
  }

  #note(text: string): void {
    this.notes.push({ atMs: this.world.clock.now(), text });
  }
}
