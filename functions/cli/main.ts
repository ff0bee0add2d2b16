#!/usr/bin/env node
import { runCommand } from "./program.ts";

// The reader has what it wanted, as with `spillway plan | head`.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

process.exitCode = await runCommand(process.argv.slice(2), {
  stdout: process.stdout,
  stderr: process.stderr,
  stdin: () => process.stdin,
  env: process.env,
  platform: async (logging) => (await import("../node/platform.ts")).nodePlatform(logging),
  stopSignal() {
    const stopping = new AbortController();
    // Once only, so that a second signal ends the process at once.
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());
    return stopping.signal;
  },
});
