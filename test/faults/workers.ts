import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundleWorker } from "./bundle.ts";
import type { Safeguard } from "./safeguards.ts";
import type { Job, Result } from "./worker.ts";

export function seedsFrom(first: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index);
}

/** Shares the jobs among processes that run the sources as they are now, less any safeguard that `without` names. */
export async function runInWorkers(
  jobs: readonly Job[],
  { processes = 1, without }: { processes?: number; without?: Safeguard },
  take: (result: Result) => void,
): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "spillway-faults-"));
  const file = join(folder, "worker.mjs");
  const waiting = jobs.toReversed();
  const drive = async () => {
    // The other cores have workers of their own.
    const worker = fork(file, { execArgv: ["--single-threaded-gc"] });
    let job: Job | undefined;
    worker.on("message", (result: Result | "ready") => {
      if (result !== "ready") take(result);
      job = waiting.pop();
      if (job === undefined) worker.disconnect();
      else worker.send(job);
    });
    const [code] = await once(worker, "exit");
    if (code === 0) return;
    waiting.length = 0;
    throw new Error(`A worker crashed ${job === undefined ? "as it started" : `on ${job}`}`);
  };
  try {
    await bundleWorker(file, without);
    await Promise.all(Array.from({ length: Math.min(processes, jobs.length) }, drive));
  } finally {
    await rm(folder, { recursive: true });
  }
}
