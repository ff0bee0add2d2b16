// Usage: npm run bench [NAME...]. Each NAME.bench.ts here is a script that prints its figures.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { buildBundles } from "../runtimes/bundles.ts";

const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const names = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = names.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${all.join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version} on ${availableParallelism()} cores of ${cpus()[0]?.model}`);
const bundles = await buildBundles();
for (const name of names) {
  console.log(`\n## ${name}`);
  const { status } = spawnSync(process.execPath, ["--import", "tsx", join(import.meta.dirname, `${name}.bench.ts`)], {
    stdio: "inherit",
    env: { ...process.env, SPILLWAY_DIST: bundles.dist },
  });
  if (status !== 0) process.exitCode = 1;
}
bundles.remove();
