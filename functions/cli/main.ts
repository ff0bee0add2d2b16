#!/usr/bin/env node
import { runCommand } from "./program.ts";

// The reader has what it wanted, as with `spillway plan | head`.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

const stopping = new AbortController();

process.exitCode = await runCommand(process.argv.slice(2), {
  stdout: process.stdout,
  stderr: process.stderr,
  stdin: () => process.stdin,
  env: process.env,
  platform: async (logging) => (await import("../node/platform.ts")).nodePlatform(logging),
  stopSignal() {
    // Once only, so that a second signal ends the process at once.
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());
    return stopping.signal;
  },
});

// A read that is still waiting for its answer must not hold up a stop.
if (stopping.signal.aborted) process.stdout.write("", () => process.exit());
