import fc from "fast-check";
import { expect, test } from "vitest";
import { readJsonLines } from "../../lib/kubernetes/watch.ts";

async function* inChunks(bytes, cuts) {
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (const [index, end] of ends.entries()) yield bytes.subarray(ends[index - 1] ?? 0, end);
}

async function readAll(bytes, cuts = []) {
  const values = [];
  for await (const value of readJsonLines(inChunks(bytes, cuts))) values.push(value);
  return values;
}

fc.configureGlobal({ seed: 1 });

const lines = fc.array(fc.json({ stringUnit: "grapheme" }));

test("a stream gives the same values wherever it is split, even inside a character", async () => {
  await fc.assert(
    fc.asyncProperty(lines, fc.array(fc.nat()), fc.constantFrom("\n", "\r\n", "\n\n"), async (texts, cuts, end) => {
      const bytes = Buffer.from(texts.map((text) => text + end).join(""));
      expect(await readAll(bytes, cuts)).toEqual(texts.map((text) => JSON.parse(text)));
    }),
  );
});

test("a stream that is cut short gives its whole lines and nothing of the last", async () => {
  await fc.assert(
    fc.asyncProperty(lines, fc.nat(), fc.array(fc.nat()), async (texts, length, cuts) => {
      const whole = Buffer.from(texts.map((text) => `${text}\n`).join(""));
      const bytes = whole.subarray(0, length % (whole.length + 1));
      const count = bytes.filter((byte) => byte === 10).length;
      expect(await readAll(bytes, cuts)).toEqual(texts.slice(0, count).map((text) => JSON.parse(text)));
    }),
  );
});

test("a line that is not JSON is an error, so that the watch resumes from before it", async () => {
  await expect(readAll(Buffer.from('{"type":"ADDED"}\n<html>\n'))).rejects.toThrow(SyntaxError);
});
