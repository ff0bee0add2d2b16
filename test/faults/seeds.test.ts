import { expect, test } from "vitest";
import { POOL_KINDS } from "../../lib/model/pool.ts";
import { FAULT_NAMES, runTrial } from "./trial.ts";

const SEEDS = 200;

test(`${SEEDS} seeds keep every invariant, and between them meet every fault and resize every kind of pool`, async () => {
  const happened = new Set<string>();
  const failures: string[] = [];

  for (let seed = 0; seed < SEEDS; seed++) {
    const { failure, faults, actions } = await runTrial(seed);
    if (failure) failures.push(`npm run faults -- --seeds 1 --from ${seed}: ${failure}`);
    for (const name of [...faults, ...actions]) happened.add(name);
  }

  expect(failures).toEqual([]);
  const resizes = POOL_KINDS.flatMap((kind) => [`raised ${kind}`, `lowered ${kind}`]);
  const actions = [...resizes, "evicted a pod", "commit lost to another pass"];
  expect([...FAULT_NAMES, ...actions].filter((name) => !happened.has(name))).toEqual([]);
}, 900_000);

test.each([1, 2, 3, 4, 5])("seed %i replays exactly", async (seed) => {
  const [first, second] = [await runTrial(seed), await runTrial(seed)];

  expect(second.trace(true)).toBe(first.trace(true));
});
