import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { ChangeMessageVisibilityCommand, SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import * as z from "zod";
import type { Deployment } from "../deployment.ts";
import { nodePlatform } from "../node/platform.ts";

/** Set by the stack. */
const env = z
  .object({ SPILLWAY_QUEUE_URL: z.string(), SPILLWAY_SECRET_PREFIX: z.string(), SPILLWAY_CLUSTERS: z.string() })
  .parse(process.env);

const settingsSchema = z.object({ config: z.string(), values: z.record(z.string(), z.string()) });

// By default the SDK waits for ever.
const requestHandler = { connectionTimeout: 2000, requestTimeout: 5000, throwOnRequestTimeout: true };
const sqs = new SQSClient({ requestHandler });
const secrets = new SecretsManagerClient({ requestHandler });

export const deployment: Deployment = {
  platform: nodePlatform({ machine: false, logFormat: "json" }),
  clusters: env.SPILLWAY_CLUSTERS.split(","),
  queue: {
    async send(wake, delayMs = 0) {
      const message = { MessageBody: JSON.stringify(wake), DelaySeconds: Math.ceil(delayMs / 1000) };
      await sqs.send(new SendMessageCommand({ QueueUrl: env.SPILLWAY_QUEUE_URL, ...message }));
    },
  },
  async readSettings(cluster) {
    const SecretId = `${env.SPILLWAY_SECRET_PREFIX}${cluster}`;
    const { SecretString = "" } = await secrets.send(new GetSecretValueCommand({ SecretId }));
    try {
      return settingsSchema.parse(JSON.parse(SecretString));
    } catch {
      // The parser's own message would quote the secret.
      throw new Error(`The secret ${SecretId} is not JSON with "config" and "values". Run spillway-deploy again.`);
    }
  },
};

/** Otherwise a failed message stays hidden for as long as the longest invocation. */
export async function redeliverAfter(ReceiptHandle: string, VisibilityTimeout: number): Promise<void> {
  const QueueUrl = env.SPILLWAY_QUEUE_URL;
  await sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout }));
}
