import fc from "fast-check";
import { expect, test } from "vitest";
import { formatQuantity, parseQuantity } from "../../lib/model/quantity.ts";

test.each([
  ["1.5Gi", "memory", 1_610_612_736],
  ["0.1Gi", "memory", 107_374_183],
  ["100m", "memory", 1],
  ["1E", "memory", 1e18],
  ["1E3", "memory", 1000],
  ["1Ei", "memory", 2 ** 60],
  ["9Ei", "memory", 2 ** 63],
  ["+1k", "memory", 1000],
  ["1.", "cpu", 1000],
  [".5", "cpu", 500],
  ["1E-2", "cpu", 10],
  ["1n", "cpu", 1],
  ["2.007", "cpu", 2007],
  ["-1500u", "cpu", -2],
])("%s of %s is %d", (text, resource, amount) => {
  expect(parseQuantity(text, resource)).toBe(amount);
});

test.each(["", "1K", "1KB", "1mi", "Gi", "1 Gi", "1e", "1e3k", "1.2.3", "0x10", "1,5", "1\n"])(
  "%j is no quantity",
  (text) => {
    expect(parseQuantity(text, "memory")).toBeUndefined();
  },
);

test("an amount reads back the same after it is written", () => {
  const amount = fc.tuple(fc.nat(), fc.constantFrom(1, 1000, 2 ** 20)).map(([count, unit]) => count * unit);
  const property = fc.property(amount, fc.constantFrom("cpu", "memory"), (each, resource) => {
    expect(parseQuantity(formatQuantity(each, resource), resource)).toBe(each);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("every spelling of a number gives the same amount, rounded up", () => {
  const property = fc.property(fc.nat(), (micro) => {
    const decimal = `${Math.floor(micro / 1e6)}.${`${micro % 1e6}`.padStart(6, "0")}`;
    for (const text of [`${micro}u`, `${micro}000n`, `${micro}e-6`, decimal]) {
      expect(parseQuantity(text, "cpu")).toBe(Math.ceil(micro / 1e3));
      expect(parseQuantity(text, "memory")).toBe(Math.ceil(micro / 1e6));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
