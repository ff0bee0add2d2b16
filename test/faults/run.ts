import { availableParallelism } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { SAFEGUARDS } from "./safeguards.ts";
import { FAULT_NAMES, runTrial } from "./trial.ts";
import type { Result } from "./worker.ts";
import { runInWorkers, seedsFrom } from "./workers.ts";

const FAILURES_LISTED = 40;

function wholeNumber(least: number) {
  return (text: string) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number of ${least} or more.`);
  };
}

function printTally(title: string, counts: Map<string, number>): void {
  const rows = [...counts].sort(([one], [other]) => one.localeCompare(other));
  console.log(`${title}\n${rows.map(([name, count]) => `${`${count}`.padStart(10)}  ${name}`).join("\n")}\n`);
}

async function replay(seed: number, withReads: boolean): Promise<void> {
  const { trace, failure = "It passed." } = await runTrial(seed);
  console.log(`Trace of seed ${seed}\n${trace(withReads)}\n${failure}\n`);
}

const { seeds, from, jobs, reads, without } = new Command("npm run faults --")
  .description("Runs Spillway against seeded faults, and checks its invariants.")
  .option("--seeds <count>", "how many seeds to run", wholeNumber(1), 1000)
  .option("--from <seed>", "the first seed", wholeNumber(0), 0)
  .option("--jobs <count>", "how many processes to use", wholeNumber(1), availableParallelism())
  .option("--reads", "show every read in a trace too")
  .addOption(new Option("--without <safeguard>", "take it out, to see seeds fail").choices(Object.keys(SAFEGUARDS)))
  .parse()
  .opts();

const startMs = performance.now();
const faults = new Map(FAULT_NAMES.map((name) => [name, 0]));
const actions = new Map<string, number>();
const failed: Result[] = [];
await runInWorkers(seedsFrom(from, seeds), { processes: jobs, without }, (result) => {
  for (const name of result.faults) faults.set(name, (faults.get(name) ?? 0) + 1);
  for (const name of result.actions) actions.set(name, (actions.get(name) ?? 0) + 1);
  // A long run tells of its failures as it goes.
  if (result.failure && failed.push(result) <= FAILURES_LISTED) console.error(`Seed ${result.job} failed`);
});
const seconds = Math.round((performance.now() - startMs) / 1000);

printTally("Faults and events", faults);
printTally("Actions and their outcomes", actions);
failed.sort((one, other) => Number(one.job) - Number(other.job));
const shown = seeds === 1 ? from : failed[0]?.job;
// This process has all its safeguards, so it could not replay a run without one.
if (shown !== undefined && !without) await replay(shown, reads);
for (const { job, failure } of failed.slice(0, FAILURES_LISTED)) console.log(`Seed ${job}: ${failure}`);
console.log(`${seeds - failed.length} of ${seeds} seeds passed in ${seconds} s.`);
if (failed.length > 0) {
  if (!without) console.log("Replay one with: npm run faults -- --seeds 1 --from SEED");
  process.exitCode = 1;
}
