import { availableParallelism } from "node:os";
import { expect, test } from "vitest";
import { POOL_KINDS } from "../../lib/model/pool.ts";
import { FAULT_NAMES, runTrial } from "./trial.ts";
import { runInWorkers, seedsFrom } from "./workers.ts";

const SEEDS = 200;

test(`${SEEDS} seeds keep every invariant, and between them meet every fault and resize every kind of pool`, async () => {
  const happened = new Set<string>();
  const failures: string[] = [];

  const processes = Math.ceil(Math.min(availableParallelism(), 8) / 2);
  await runInWorkers(seedsFrom(0, SEEDS), { processes }, ({ job, failure, faults, actions }) => {
    if (failure) failures.push(`npm run faults -- --seeds 1 --from ${job}: ${failure}`);
    for (const name of [...faults, ...actions]) happened.add(name);
  });

  expect(failures).toEqual([]);
  const resizes = POOL_KINDS.flatMap((kind) => [`raised ${kind}`, `lowered ${kind}`]);
  const actions = [...resizes, "evicted a pod", "eviction refused", "commit lost to another pass"];
  expect([...FAULT_NAMES, ...actions].filter((name) => !happened.has(name))).toEqual([]);
}, 900_000);

test.each([1, 2, 3])("seed %i replays exactly", async (seed) => {
  const [first, second] = [await runTrial(seed), await runTrial(seed)];

  expect(second.trace(true)).toBe(first.trace(true));
});

test("a seed that a worker ran takes the same course when it is replayed outside", async () => {
  const results: unknown[] = [];
  await runInWorkers(seedsFrom(1, 5), {}, ({ faults, actions }) => results.push({ faults, actions }));

  for (const [index, seed] of seedsFrom(1, 5).entries()) {
    const { faults, actions } = await runTrial(seed);
    expect(results[index]).toEqual({ faults, actions });
  }
});
