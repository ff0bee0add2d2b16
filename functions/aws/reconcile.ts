import type { Context, ScheduledEvent, SQSBatchResponse, SQSEvent } from "aws-lambda";
import { createReconciler, retryDelaySeconds } from "../reconcile.ts";
import { deployment, redeliverAfter } from "./deployment.ts";

/** Left for answering SQS. */
const MARGIN_MS = 2000;

const reconciler = createReconciler(deployment);

export async function handler(event: SQSEvent | ScheduledEvent, context: Context): Promise<SQSBatchResponse | void> {
  if (!("Records" in event)) return reconciler.schedule();
  const deadlineMs = deployment.platform.clock.now() + context.getRemainingTimeInMillis() - MARGIN_MS;
  const failed = await reconciler.consume(event.Records, deadlineMs);
  // If this fails, the message still comes back, only later.
  await Promise.allSettled(
    failed.map(({ receiptHandle, attributes }) =>
      redeliverAfter(receiptHandle, retryDelaySeconds(Number(attributes.ApproximateReceiveCount))),
    ),
  );
  return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
}
