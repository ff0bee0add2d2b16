import type { MessageBatch } from "@cloudflare/workers-types";
import { invocationMs } from "../clusters.ts";
import { createReconciler, retryDelaySeconds } from "../reconcile.ts";
import { type Bindings, workerDeployment } from "./deployment.ts";

export default {
  scheduled: (_: unknown, env: Bindings): Promise<void> => createReconciler(workerDeployment(env)).schedule(),

  async queue({ messages }: MessageBatch, env: Bindings): Promise<void> {
    const failed = await createReconciler(workerDeployment(env)).consume(messages, Date.now() + invocationMs(env));
    for (const message of failed) message.retry({ delaySeconds: retryDelaySeconds(message.attempts) });
  },
};
