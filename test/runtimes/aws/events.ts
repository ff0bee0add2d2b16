import type { Message } from "@aws-sdk/client-sqs";
import type { LambdaFunctionURLEvent, ScheduledEvent, SQSEvent, SQSRecordAttributes } from "aws-lambda";

export const ACCOUNT = "123456789012";

export function scheduledEvent(): ScheduledEvent {
  return {
    version: "0",
    id: crypto.randomUUID(),
    "detail-type": "Scheduled Event",
    source: "aws.events",
    account: ACCOUNT,
    time: new Date().toISOString(),
    region: "us-east-1",
    resources: [`arn:aws:events:us-east-1:${ACCOUNT}:rule/EachMinute`],
    detail: {},
  };
}

export function sqsEvent(messages: Message[]): SQSEvent {
  const Records = messages.map((message) => ({
    messageId: message.MessageId!,
    receiptHandle: message.ReceiptHandle!,
    body: message.Body!,
    attributes: message.Attributes as SQSRecordAttributes,
    messageAttributes: {},
    md5OfBody: message.MD5OfBody!,
    eventSource: "aws:sqs",
    eventSourceARN: `arn:aws:sqs:us-east-1:${ACCOUNT}:wake-ups`,
    awsRegion: "us-east-1",
  }));
  return { Records };
}

export function urlEvent(path: string, { method = "GET", headers = {}, body = "" } = {}): LambdaFunctionURLEvent {
  const domainName = "example.lambda-url.us-east-1.on.aws";
  return {
    version: "2.0",
    routeKey: "$default",
    rawPath: path,
    rawQueryString: "",
    headers: { host: domainName, ...(body && { "content-length": `${Buffer.byteLength(body)}` }), ...headers },
    ...(body && { body }),
    requestContext: {
      accountId: "anonymous",
      apiId: "example",
      domainName,
      domainPrefix: "example",
      http: { method, path, protocol: "HTTP/1.1", sourceIp: "192.0.2.1", userAgent: "test" },
      requestId: crypto.randomUUID(),
      routeKey: "$default",
      stage: "$default",
      time: new Date().toUTCString(),
      timeEpoch: Date.now(),
    },
    isBase64Encoded: false,
  };
}
