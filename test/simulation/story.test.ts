import { expect, test } from "vitest";
import { Story } from "../../lib/simulation/story.ts";

async function play() {
  const lines: any[] = [];
  const story = new Story((line) => lines.push(line));
  let ending;
  while (!ending) ending = await story.advance(50);
  return { story, lines, ending };
}

test("the demo tells of a burst, a stock-out, a spill and running pods, in under half a minute", async () => {
  const { story, lines, ending } = await play();

  expect(lines.map(({ text }) => text).join("\n")).toMatch(
    /A burst arrives.*no room for 24 pods.*Raises oke-main from 2 to 10.*out of capacity.*raises ovh-spare from 0 to 6.*24 of 24 run/s,
  );
  expect(ending).toMatch(/All 24 pods run.*oke-main has 4 nodes and ovh-spare has 6 nodes/);
  expect(story.targets()).toEqual({ "oke-main": 4, "ovh-spare": 6 });
  expect(lines.at(-1).sinceStartMs).toBeLessThan(30_000);
});

test("the demo's page and status show both pools, and its world comes to rest", async () => {
  const { story } = await play();

  const [page, status] = [await story.request("/"), await story.request("/status")];

  expect(page.headers.get("content-type")).toContain("text/html");
  expect(await status.text()).toMatch(/oke-main.*ovh-spare/s);
  await story.settle();
  expect(story.functions.errors).toEqual([]);
});

test("the demo fails, and does not narrate a success, when the fallback cannot deliver either", async () => {
  const story = new Story(() => {});
  story.pools[1]!.behaviour.stock = 0;

  await expect(story.advance(60_000)).rejects.toThrow("18 pods were still waiting");
});
