import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

export const ROOT = resolve(import.meta.dirname, "../..");

/** Builds into a scratch folder that is laid out as the installed package is. */
export async function buildBundles(...targets: string[]) {
  const root = mkdtempSync(join(tmpdir(), "spillway-bundles-"));
  const dist = join(root, "dist");
  for (const path of ["package.json", "infra/cloudflare/wrangler.json"]) cpSync(join(ROOT, path), join(root, path));
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"), "junction");
  await promisify(execFile)(process.execPath, [join(ROOT, "scripts/build.js"), "--out", dist, ...targets]);
  return { root, dist, remove: () => rmSync(root, { recursive: true }) };
}
