import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { build, type Plugin } from "esbuild";
import { type Cut, type Safeguard, SAFEGUARDS } from "./safeguards.ts";

const ROOT = resolve(import.meta.dirname, "../..");

/** Writes the worker as one file, which runs much faster than sources behind a loader. */
export async function bundleWorker(outfile: string, without?: Safeguard): Promise<void> {
  const unmade = new Set<Cut>(without && SAFEGUARDS[without]);
  await build({
    entryPoints: [join(import.meta.dirname, "worker.ts")],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
    alias: { "whatwg-url": "node:url" },
    logLevel: "silent",
    plugins: without ? [cutting(unmade)] : [],
  });
  for (const { file, text } of unmade) {
    throw new Error(
      `Cannot remove the safeguard "${without}": ${file} does not hold \`${text}\` exactly once. Update test/faults/safeguards.ts.`,
    );
  }
}

/** Takes each cut that it makes out of `unmade`. */
function cutting(unmade: Set<Cut>): Plugin {
  return {
    name: "cutting",
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        let contents = await readFile(path, "utf8");
        for (const cut of unmade) {
          const parts = path === join(ROOT, cut.file) ? contents.split(cut.text) : [];
          if (parts.length !== 2) continue;
          contents = parts.join(cut.replacement);
          unmade.delete(cut);
        }
        return { contents, loader: "ts" };
      });
    },
  };
}
