import fc from "fast-check";
import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "../../lib/model/duration.ts";

test.each([
  ["0", 0],
  ["-0", 0],
  ["1h30m", 5_400_000],
  ["1.5h", 5_400_000],
  [".5s", 500],
  ["1.s", 1000],
  ["+250ms", 250],
  ["-2m", -120_000],
  ["1500µs", 1.5],
])("%s is %d ms", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(["", "10", "1d", "x5m", "5m ", "5 m", "1h-5m", "--1s", ".s", "1S", "9999999h"])(
  "%j is no duration",
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);

test("whole seconds read back the same after they are written", () => {
  const property = fc.property(fc.nat(100_000_000), (seconds) => {
    expect(parseDuration(formatDuration(seconds * 1000))).toBe(seconds * 1000);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("parts add up in any order", () => {
  const units = Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000 });
  const property = fc.property(fc.array(fc.tuple(fc.nat(99), fc.constantFrom(...units)), { minLength: 1 }), (parts) => {
    const text = parts.map(([count, [unit]]) => `${count}${unit}`).join("");
    expect(parseDuration(text)).toBe(parts.reduce((sum, [count, [, ms]]) => sum + count * ms, 0));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
