import { SecretsManager } from "@aws-sdk/client-secrets-manager";
import { type Message, SQS } from "@aws-sdk/client-sqs";
import { FUNCTIONS } from "../../../functions/deployment.ts";
import { ACCOUNT, scheduledEvent, sqsEvent, urlEvent } from "../aws/events.ts";
import { LocalFunction } from "../aws/function.ts";
import { awsEnv, serveAws } from "../aws/services.ts";
import { settingsOf, type Setup } from "./driver.ts";

interface LambdaOptions {
  /** moto's address. */
  upstream?: string;
  /** Changes what is stored, by the secret's name. */
  alter?: Record<string, string>;
}

/** The three Lambda bundles, with the schedule, the Function URL and the queue's event source played here. */
export async function startOnLambda(setup: Setup, { upstream, alter }: LambdaOptions = {}) {
  const aws = await serveAws(upstream);
  const credentials = { accessKeyId: "testing", secretAccessKey: "testing" };
  const client = { endpoint: aws.origin, region: "us-east-1", credentials };
  const [sqs, secrets] = [new SQS(client), new SecretsManager(client)];
  const stack = `spillway-${crypto.randomUUID()}`;
  const { QueueUrl: deadLetters } = await sqs.createQueue({ QueueName: `${stack}-dead` });
  const redrive = { deadLetterTargetArn: `arn:aws:sqs:us-east-1:${ACCOUNT}:${stack}-dead`, maxReceiveCount: 2 };
  const { QueueUrl } = await sqs.createQueue({
    QueueName: stack,
    Attributes: { RedrivePolicy: JSON.stringify(redrive) },
  });

  const settings = await settingsOf(setup);
  for (const name of FUNCTIONS) {
    for (const [cluster, own] of settings[name]) {
      const SecretString = alter?.[`${name}/${cluster}`] ?? JSON.stringify(own);
      await secrets.createSecret({ Name: `${stack}/${name}/${cluster}`, SecretString });
    }
  }
  const logs = [];
  const [reconcile, listen, webhook] = FUNCTIONS.map((name) => {
    const env = {
      ...awsEnv(aws.origin),
      SPILLWAY_QUEUE_URL: QueueUrl!,
      SPILLWAY_SECRET_PREFIX: `${stack}/${name}/`,
      SPILLWAY_CLUSTERS: [...settings[name].keys()].join(),
    };
    const timeoutMs = name === "reconcile" ? setup.invocationSeconds * 1000 : 75_000;
    return new LocalFunction({ name, dist: setup.dist, env, timeoutMs, logs });
  });

  let isStopped = false;
  const unlessStopped = (error) => {
    if (!isStopped) throw error;
  };
  const receiving = receive(
    sqs,
    QueueUrl!,
    () => isStopped,
    (batch) => {
      deliver(sqs, QueueUrl!, reconcile, batch).catch(unlessStopped);
    },
  ).catch(unlessStopped);

  const driver = {
    logs,
    functions: { reconcile, listen, webhook },
    awsCalls: aws.calls,
    schedule: () => reconcile.invoke(scheduledEvent()),
    listen: () => settings.listen.size > 0 && void listen.invoke(scheduledEvent()),
    send: (message) => sqs.sendMessage({ QueueUrl, MessageBody: JSON.stringify(message) }),
    fetch: async (path, init?) => ({ status: (await webhook.invoke(urlEvent(path, init))).result?.statusCode }),
    deadLetters: async () => (await sqs.receiveMessage({ QueueUrl: deadLetters })).Messages?.map(({ Body }) => Body),
    async stop() {
      isStopped = true;
      for (const each of [reconcile, listen, webhook]) each.stop();
      aws.close();
      await receiving;
    },
  };
  driver.listen();
  await driver.schedule();
  return driver;
}

async function receive(sqs: SQS, QueueUrl: string, isStopped: () => boolean, onBatch: (batch: Message[]) => void) {
  while (!isStopped()) {
    const { Messages } = await sqs.receiveMessage({
      QueueUrl,
      MaxNumberOfMessages: 10,
      WaitTimeSeconds: 1,
      VisibilityTimeout: 150,
      MessageSystemAttributeNames: ["All"],
    });
    if (Messages?.length) onBatch(Messages);
  }
}

async function deliver(sqs: SQS, QueueUrl: string, reconcile: LocalFunction, batch: Message[]) {
  const traceIds = batch.flatMap(({ Attributes }) => Attributes?.AWSTraceHeader ?? []);
  const { result } = await reconcile.invoke(sqsEvent(batch), traceIds);
  const failed = result?.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);
  for (const { MessageId, ReceiptHandle } of batch) {
    if (failed && !failed.includes(MessageId)) await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
  }
}
