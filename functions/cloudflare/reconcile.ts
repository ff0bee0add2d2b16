import type { MessageBatch } from "@cloudflare/workers-types";
import { invocationMs } from "../clusters.ts";
import { createReconciler, retryDelaySeconds } from "../reconcile.ts";
import { type Bindings, workerDeployment } from "./deployment.ts";

// Nothing is kept between invocations: one may not wait on a call, such as for a token, that another has started.
export default {
  scheduled: (_: unknown, env: Bindings): Promise<void> => createReconciler(workerDeployment(env)).schedule(),

  async queue({ queue, messages }: MessageBatch, env: Bindings): Promise<void> {
    // A Queue adds consumers only after a batch ends, so a wake-up leaves polling to the other queue at once.
    const pollingMs = queue.endsWith("-wake-ups") ? 0 : undefined;
    const failed = await createReconciler(workerDeployment(env)).consume(
      messages,
      Date.now() + invocationMs(env),
      pollingMs,
    );
    for (const message of failed) message.retry({ delaySeconds: retryDelaySeconds(message.attempts) });
  },
};
