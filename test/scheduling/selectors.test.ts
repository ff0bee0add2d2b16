import fc from "fast-check";
import { expect, test } from "vitest";
import { selectorOf } from "../../lib/model/selector.ts";
import { matchesSelector } from "../../lib/scheduling/selectors.ts";

const key = fc.constantFrom("app", "constructor", "toString", "example.com/tier");
const value = fc.constantFrom("", "a", "b");
const labels = fc.dictionary(key, value).map((record) => ({ ...record }));
const holds = (on: any, key: string, operator: string, ...values: string[]) =>
  matchesSelector([{ key, operator, values }], on);

test("an absent selector selects nothing, and an empty one everything", () => {
  expect(matchesSelector(undefined, { app: "a" })).toBe(false);
  expect(matchesSelector([], {})).toBe(true);
});

test("each operator goes by the labels' own keys, whatever objects inherit", () => {
  const property = fc.property(labels, key, fc.array(value, { minLength: 1 }), (on, name, values) => {
    const own = new Map(Object.entries(on));
    const isIn = values.some((each) => each === own.get(name));
    expect([holds(on, name, "Exists"), holds(on, name, "DoesNotExist")]).toEqual([own.has(name), !own.has(name)]);
    expect([holds(on, name, "In", ...values), holds(on, name, "NotIn", ...values)]).toEqual([isIn, !isIn]);
  });
  fc.assert(property, { seed: 1 });
});

test("plain labels select exactly their supersets", () => {
  const property = fc.property(labels, labels, (wanted, on) => {
    const isSuperset = Object.entries(wanted).every(([name, each]) => on[name] === each);
    expect(matchesSelector(selectorOf(wanted), on)).toBe(isSuperset);
  });
  fc.assert(property, { seed: 1 });
});

test("Gt and Lt compare 64-bit integers exactly", () => {
  const property = fc.property(fc.bigInt(1n, 2n ** 63n - 2n), fc.constantFrom(-1n, 0n, 1n), (bound, offset) => {
    const on = { size: `${bound + offset}` };
    expect([holds(on, "size", "Gt", `${bound}`), holds(on, "size", "Lt", `${bound}`)]).toEqual([
      offset > 0,
      offset < 0,
    ]);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["NotIn"],
  ["Exists", "1"],
  ["Gt", "0", "0"],
  ["Gt", "0.5"],
  ["Lt", "9223372036854775808"],
  ["Equals", "1"],
])("a malformed requirement matches nothing: %s %s", (operator, ...values) => {
  expect(holds({ size: "1" }, "size", operator, ...values)).toBe(false);
});
