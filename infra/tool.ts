import { spawnSync } from "node:child_process";
import { InputError } from "../lib/config/error.ts";

const PACKAGES = { cdk: "aws-cdk", wrangler: "wrangler" };

/** Runs a platform's own command on our terminal. Secrets go in `input`, never in an argument or a file. */
export function runTool(tool: keyof typeof PACKAGES, args: string[], input?: string): void {
  const { error, status } = spawnSync(tool, args, { input, stdio: [input ? "pipe" : "inherit", "inherit", "inherit"] });
  if (error) {
    throw new InputError(`Cannot run ${tool}: ${error.message}. Run \`npm install ${PACKAGES[tool]}\`, and use npx.`);
  }
  if (status !== 0) throw new Error(`${tool} ${args[0]} failed; its own message is above.`);
}
