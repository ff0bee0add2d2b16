import { describe, expect, test } from "vitest";
import { TRAPS } from "./traps.ts";
import { runInWorkers } from "./workers.ts";

describe.each([
  { safeguard: "lease", invariant: 1 },
  { safeguard: "saved-intent", invariant: 1 },
  { safeguard: "node-re-read", invariant: 3 },
  { safeguard: "pod-re-read", invariant: 3 },
  { safeguard: "limit-check", invariant: 2 },
] as const)("the trap for $safeguard", ({ safeguard, invariant }) => {
  test("does no harm to Spillway as it is", async () => {
    await expect(TRAPS[safeguard]()).resolves.toBeUndefined();
  });

  test(`breaks invariant ${invariant} once that safeguard is cut out of the source`, async () => {
    const failures: (string | undefined)[] = [];

    await runInWorkers([safeguard], { without: safeguard }, ({ failure }) => failures.push(failure));

    expect(failures).toEqual([expect.stringContaining(`Invariant ${invariant} is broken`)]);
  });
});
