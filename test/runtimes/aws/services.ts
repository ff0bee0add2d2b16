import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { serveOnLoopback } from "../loopback.ts";

/** Made up, and pointed at loopback, so that no client can reach AWS. */
export function awsEnv(origin: string) {
  return {
    AWS_ENDPOINT_URL: origin,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  };
}

/** SQS and Secrets Manager on loopback: moto at `upstream`, or else the few calls that we make, from memory. */
export async function serveAws(upstream?: string) {
  const calls: string[] = [];
  const memory = inMemory(() => server.origin);
  const server = await serveOnLoopback(async ({ headers, body }) => {
    const action = headers["x-amz-target"].split(".")[1];
    const input = JSON.parse(body);
    calls.push(action);
    // SQS itself passes the sender's trace header on to the consumer.
    const StringValue = headers["x-amzn-trace-id"];
    if (action === "SendMessage" && StringValue) {
      input.MessageSystemAttributes = { AWSTraceHeader: { DataType: "String", StringValue } };
    }
    if (!upstream) {
      const output = await memory[action](input);
      return { status: output.__type ? 400 : 200, body: JSON.stringify(output) };
    }
    const kept = Object.fromEntries(
      ["authorization", "content-type", "x-amz-target"].map((name) => [name, headers[name]]),
    );
    const answer = await fetch(upstream, { method: "POST", headers: kept, body: JSON.stringify(input) }).catch(
      () => {},
    );
    const text = await answer?.text().catch(() => "");
    // moto names queues by its own address, which clients must not follow past us.
    return { status: answer?.status ?? 502, body: text?.replaceAll(upstream, server.origin) };
  });
  return { ...server, calls, secrets: memory.secrets };
}

function inMemory(origin: () => string) {
  const secrets = new Map<string, string>();
  const messages = new Map<string, any>();
  const missing = { __type: "ResourceNotFoundException", message: "Secrets Manager can't find the specified secret." };
  const store = (id, value) => (secrets.set(id, value), {});
  const hide = (message, seconds) => ((message.visibleAtMs = Date.now() + seconds * 1000), {});
  return {
    secrets,
    CreateSecret: ({ Name, SecretString }) => store(Name, SecretString),
    PutSecretValue: ({ SecretId, SecretString }) => (secrets.has(SecretId) ? store(SecretId, SecretString) : missing),
    GetSecretValue: ({ SecretId }) => (secrets.has(SecretId) ? { SecretString: secrets.get(SecretId) } : missing),
    CreateQueue: ({ QueueName }) => ({ QueueUrl: `${origin()}/123456789012/${QueueName}` }),
    SendMessage({ MessageBody: Body, DelaySeconds = 0, MessageSystemAttributes }) {
      const [MessageId, MD5OfBody] = [randomUUID(), createHash("md5").update(Body).digest("hex")];
      const Attributes = { AWSTraceHeader: MessageSystemAttributes?.AWSTraceHeader.StringValue };
      messages.set(MessageId, { MessageId, ReceiptHandle: MessageId, Body, MD5OfBody, Attributes });
      hide(messages.get(MessageId), DelaySeconds);
      return { MessageId, MD5OfMessageBody: MD5OfBody };
    },
    async ReceiveMessage({ MaxNumberOfMessages, WaitTimeSeconds, VisibilityTimeout }) {
      const visible = () => [...messages.values()].filter(({ visibleAtMs }) => visibleAtMs <= Date.now());
      const endMs = Date.now() + WaitTimeSeconds * 1000;
      while (visible().length === 0 && Date.now() < endMs) await sleep(10);
      const Messages = visible().slice(0, MaxNumberOfMessages);
      for (const message of Messages) {
        message.Attributes.ApproximateReceiveCount = `${Number(message.Attributes.ApproximateReceiveCount ?? 0) + 1}`;
        hide(message, VisibilityTimeout);
      }
      return { Messages };
    },
    ChangeMessageVisibility: ({ ReceiptHandle, VisibilityTimeout }) =>
      hide(messages.get(ReceiptHandle), VisibilityTimeout),
    DeleteMessage: ({ ReceiptHandle }) => (messages.delete(ReceiptHandle), {}),
  };
}
