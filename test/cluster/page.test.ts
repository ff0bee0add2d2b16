import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { aRig, READ_TOKEN } from "../http/rig.ts";
import { saveBusyCluster } from "../http/saved.ts";
import { launchChromium, serveOnLoopback } from "./page-browser.ts";

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function open({ word = "", path = "/", ...options }: any = {}) {
  const rig = aRig();
  await saveBusyCluster(rig.access, word);
  const server = await serveOnLoopback(rig.app.fetch);
  const page = await browser.newPage(options);
  onTestFinished(async () => {
    await page.close();
    server.close();
  });
  const requests: string[] = [];
  const complaints: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  page.on("console", (message) => message.text().includes("401") || complaints.push(message.text()));
  await page.goto(server.url + path);
  return { page, requests, complaints, url: server.url };
}

async function signIn(page, token = READ_TOKEN) {
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByText(/Last pass|not a token/).waitFor();
}

const section = (page, name) => page.getByRole("region", { name }).innerText();

test.each(["/", "/clusters/default"])("a person signs in at %s, follows the links and signs out", async (path) => {
  const { page, url } = await open({ path });
  await signIn(page, "not-the-right-token");
  expect(await page.getByRole("alert").innerText()).toContain("not a token");
  await page.getByLabel("Token").fill(` ${READ_TOKEN} `);
  await page.keyboard.press("Enter");

  await page.getByRole("link", { name: "Stop reloading" }).click();
  await page.getByRole("link", { name: "15m" }).click();
  await page.waitForURL(`${url}${path}?range=15m&live=off`);
  expect(await page.locator(".mark, meta[http-equiv]").count()).toBe(0);
  await page.getByRole("link", { name: "Metrics" }).click();
  await page.getByText("spillway_paused 0").waitFor();
  await page.goBack();

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
  expect((await page.goto(`${url}/status`)).status()).toBe(401);
});

test("the page shows pools, pods, nodes, holds and the last pass, and loads nothing else", async () => {
  const { page, requests, complaints, url } = await open();
  await signIn(page);

  expect(await page.locator(".pulse").innerText()).toBe("Last pass 12s ago");
  expect(await page.locator(".figures").innerText()).toMatch(/Cost per hour\s+18\.00/);
  expect(await section(page, "Pools")).toMatch(/2 of 2\s+0–8\s+4\.00\s+2\.00 each\s+backoff capacity, next try in 4m/);
  expect(await section(page, "Pending pods")).toMatch(/ml\/train\s+no-pool-helps\s+Needs 8 GPUs\s+gpu\s+backoff/);
  expect(await section(page, "Nodes that stay")).toMatch(/disruption-budget\s+general-1\s+shop\/db/);
  expect(await section(page, "Holds")).toContain("ends in 1h30m");
  expect(await section(page, "Recent changes")).toMatch(/^Recent changes\s+spill gpu-spare\s+20m ago/);
  expect(new Set(requests.map((request) => request.replace(/\?$/, "")))).toEqual(new Set([`${url}/`]));
  expect(complaints).toEqual([]);
});

test("a failure and its spill are marked where the next pool's band begins", async () => {
  const { page } = await open();
  await signIn(page);
  const box = (selector) => page.locator(selector).evaluate((element) => element.getBoundingClientRect().toJSON());
  const [band, failure, spill] = await Promise.all(
    [".c2 .area", ".mark.failure circle", ".mark.spill circle"].map(box),
  );
  for (const mark of [failure, spill]) expect(mark.x + mark.width / 2).toBeCloseTo(band.x, 0);
  expect(failure.bottom).toBeLessThanOrEqual(spill.top);
});

test("text from a cluster or a cloud stays text", async () => {
  const word = `"'></title></style><img src=x><script>document.title=1</script>&amp;`;
  const { page, complaints } = await open({ word });
  await signIn(page);
  for (const name of ["Size over time", "Pools", "Pending pods", "Nodes that stay", "Holds", "Recent changes"]) {
    expect(await section(page, name)).toContain(word);
  }
  expect(await page.locator("img, script").count()).toBe(0);
  expect(complaints).toEqual([]);
});

test.each([320, 390, 900])("nothing sticks out at a width of %i pixels, even with long names", async (width) => {
  const { page } = await open({ word: "x".repeat(120), viewport: { width, height: 800 } });
  await signIn(page);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
});

test.each([
  ["light", "rgb(244, 246, 249)", "rgb(22, 32, 44)"],
  ["dark", "rgb(12, 17, 24)", "rgb(230, 236, 243)"],
])("the page follows a %s system", async (colorScheme, backgroundColor, color) => {
  const { page } = await open({ colorScheme });
  await signIn(page);
  const colours = await page.evaluate(() => {
    const { backgroundColor, color } = getComputedStyle(document.body);
    return { backgroundColor, color };
  });
  expect(colours).toEqual({ backgroundColor, color });
});
