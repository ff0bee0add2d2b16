#!/usr/bin/env node
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { workerPlatform } from "../functions/cloudflare/deployment.ts";
import { readText } from "../functions/node/machine.ts";
import { nodePlatform } from "../functions/node/platform.ts";
import { InputError } from "../lib/config/error.ts";
import { messageOf, type Platform } from "../lib/platform/platform.ts";
import type { AwsOptions } from "./aws/app.ts";
import { deployToCloudflare } from "./cloudflare/deploy.ts";
import { type AllSettings, divideSettings } from "./settings.ts";

/** This file is built into the same folder as the functions' bundles. */
const dist = import.meta.dirname;

async function readSettings(files: string[], platform: Platform): Promise<AllSettings> {
  return divideSettings(await Promise.all(files.map(async (file) => ({ file, text: await readText(file) }))), platform);
}

function positiveCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Give a whole number above 0, such as 20.");
  return Number(text);
}

const program = new Command("spillway-deploy").description("Deploy Spillway as serverless functions").exitOverride();

function target(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .requiredOption("-c, --config <files...>", "one config for each cluster")
    .option("--dry-run", "check the configs and build the deployment, but change nothing");
}

target("aws", "Lambda, SQS and Secrets Manager, through the CDK")
  .option("--stack <name>", "the stack's name, which also starts each secret's", "spillway")
  .option("--subnets <ids...>", "run in these subnets, to reach a private API server")
  .option("--security-groups <ids...>", "with these security groups")
  .option("--alarm-topic <arn>", "the SNS topic that hears of dead letters")
  .option(
    "--webhook-concurrency <count>",
    "cap the public function, so that it cannot starve the others",
    positiveCount,
  )
  .action(async (options: AwsOptions & { config: string[] }) => {
    const settings = await readSettings(options.config, nodePlatform({ machine: false }));
    const { deployToAws } = await import("./aws/app.ts").catch((error: unknown) => {
      throw new InputError(`${messageOf(error)}. Run \`npm install aws-cdk aws-cdk-lib constructs\`.`);
    });
    await deployToAws(settings, dist, options);
  });

target("cloudflare", "Workers and a Queue, through wrangler").action(
  async (options: { config: string[]; dryRun?: boolean }) =>
    deployToCloudflare(await readSettings(options.config, workerPlatform(process.env)), dist, options),
);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  console.error(messageOf(error));
  process.exitCode = error instanceof InputError ? 2 : 1;
}
