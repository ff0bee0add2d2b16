import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { FUNCTIONS } from "../../functions/deployment.ts";
import { HTTP_TOKEN } from "../../lib/simulation/stage.ts";
import { buildBundles } from "../runtimes/bundles.ts";

const { dist, remove } = await buildBundles("cli", "aws", "cloudflare");
afterAll(remove);

function codeIn(folder) {
  return readdirSync(join(dist, folder))
    .map((file) => readFileSync(join(dist, folder, file), "utf8"))
    .join("");
}

const deployed = FUNCTIONS.flatMap((name) => [
  { name, platform: "aws", code: codeIn(`aws/${name}`) },
  { name, platform: "cloudflare", code: readFileSync(join(dist, `cloudflare/${name}.js`), "utf8") },
]);

test.each(deployed)("$name for $platform is under 2 MiB and holds none of the simulation", ({ code }) => {
  expect(Buffer.byteLength(code)).toBeLessThan(2 * 2 ** 20);
  // The demo has it, so its absence means something.
  expect(codeIn("chunks").includes(HTTP_TOKEN)).toBe(true);
  expect(code.includes(HTTP_TOKEN)).toBe(false);
});

test("an unknown target fails the build, and names the known ones", async () => {
  await expect(buildBundles("azure")).rejects.toThrow(/the targets are cli, aws, cloudflare, deploy/);
});
