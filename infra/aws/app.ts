import { resolve } from "node:path";
import {
  CreateSecretCommand,
  PutSecretValueCommand,
  ResourceNotFoundException,
  SecretsManagerClient,
} from "@aws-sdk/client-secrets-manager";
import { App } from "aws-cdk-lib";
import { FUNCTIONS } from "../../functions/deployment.ts";
import { InputError } from "../../lib/config/error.ts";
import type { AllSettings } from "../settings.ts";
import { runTool } from "../tool.ts";
import { secretPrefix, SpillwayStack } from "./stack.ts";

export interface AwsOptions {
  stack: string;
  subnets?: string[];
  securityGroups?: string[];
  alarmTopic?: string;
  webhookConcurrency?: number;
  dryRun?: boolean;
}

/** Synthesises the CDK app into ./cdk.out, stores each function's settings, and deploys. */
export async function deployToAws(settings: AllSettings, dist: string, options: AwsOptions): Promise<void> {
  const { stack, subnets: subnetIds, securityGroups: securityGroupIds, alarmTopic, webhookConcurrency } = options;
  if (!subnetIds !== !securityGroupIds) throw new InputError("A VPC needs both --subnets and --security-groups.");
  const app = new App({ outdir: resolve("cdk.out"), analyticsReporting: false });
  const { reconcile, listen, webhook } = settings;
  new SpillwayStack(app, stack, {
    dist,
    clusters: { reconcile: [...reconcile.keys()], listen: [...listen.keys()], webhook: [...webhook.keys()] },
    vpc: subnetIds && securityGroupIds && { subnetIds, securityGroupIds },
    alarmTopic,
    webhookConcurrency,
  });
  const { directory } = app.synth();
  console.log(`Synthesised ${directory}`);
  if (options.dryRun) return;
  runTool("cdk", ["--version"]);
  await storeSecrets(settings, stack);
  runTool("cdk", ["deploy", "--app", directory]);
}

async function storeSecrets(settings: AllSettings, stack: string): Promise<void> {
  const client = new SecretsManagerClient();
  for (const name of FUNCTIONS) {
    for (const [cluster, own] of settings[name]) {
      const id = `${secretPrefix(stack, name)}${cluster}`;
      const SecretString = JSON.stringify(own);
      try {
        await client.send(new PutSecretValueCommand({ SecretId: id, SecretString }));
      } catch (error) {
        if (!(error instanceof ResourceNotFoundException)) throw error;
        await client.send(new CreateSecretCommand({ Name: id, SecretString }));
      }
      console.log(`Stored the secret ${id}`);
    }
  }
}
