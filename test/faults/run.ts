import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { FAULT_NAMES, type Outcome, runTrial } from "./trial.ts";

const FAILURES_LISTED = 40;

type Result = Omit<Outcome, "trace">;

function wholeNumber(least: number) {
  return (text: string) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number of ${least} or more.`);
  };
}

async function main(): Promise<void> {
  const { seeds, from, jobs, reads } = new Command("npm run faults --")
    .description("Runs Spillway against seeded faults, and checks its invariants.")
    .option("--seeds <count>", "how many seeds to run", wholeNumber(1), 1000)
    .option("--from <seed>", "the first seed", wholeNumber(0), 0)
    .option("--jobs <count>", "how many processes to use", wholeNumber(1), availableParallelism())
    .option("--reads", "show every read in a trace too")
    .parse()
    .opts();
  const startMs = performance.now();
  const faults = new Map(FAULT_NAMES.map((name) => [name, 0]));
  const actions = new Map<string, number>();
  const failed: Result[] = [];
  await runAll(from, seeds, jobs, (result) => {
    for (const name of result.faults) faults.set(name, (faults.get(name) ?? 0) + 1);
    for (const name of result.actions) actions.set(name, (actions.get(name) ?? 0) + 1);
    if (result.failure) failed.push(result);
  });
  const seconds = Math.round((performance.now() - startMs) / 1000);

  printTally("Faults and events", faults);
  printTally("Actions and their outcomes", actions);
  failed.sort((one, other) => one.seed - other.seed);
  const shown = seeds === 1 ? from : failed[0]?.seed;
  if (shown !== undefined) console.log(`Trace of seed ${shown}\n${(await runTrial(shown)).trace(reads)}\n`);
  for (const { seed, failure } of failed.slice(0, FAILURES_LISTED)) console.log(`Seed ${seed}: ${failure}`);
  console.log(`${seeds - failed.length} of ${seeds} seeds passed in ${seconds} s.`);
  if (failed.length === 0) return;
  console.log("Replay one with: npm run faults -- --seeds 1 --from SEED");
  process.exitCode = 1;
}

async function runAll(from: number, seeds: number, jobs: number, take: (result: Result) => void): Promise<void> {
  let next = from;
  const drive = async () => {
    const worker = fork(fileURLToPath(import.meta.url), ["--worker"]);
    let seed = next;
    const handOut = () => ((seed = next++) < from + seeds ? worker.send(seed) : worker.disconnect());
    worker.on("message", (result: Result | "ready") => {
      if (result !== "ready") take(result);
      handOut();
    });
    const [code] = await once(worker, "exit");
    if (code !== 0) throw new Error(`Seed ${seed} crashed its process`);
  };
  await Promise.all(Array.from({ length: Math.min(jobs, seeds) }, drive));
}

function printTally(title: string, counts: Map<string, number>): void {
  const rows = [...counts].sort(([one], [other]) => one.localeCompare(other));
  console.log(`${title}\n${rows.map(([name, count]) => `${`${count}`.padStart(10)}  ${name}`).join("\n")}\n`);
}

if (process.argv.includes("--worker")) {
  process.on("message", (seed: number) => void runTrial(seed).then((outcome) => process.send?.(outcome)));
  process.send?.("ready");
} else await main();
