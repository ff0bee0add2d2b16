import { createListener } from "../listen.ts";
import { type Bindings, workerDeployment } from "./deployment.ts";

export default {
  scheduled: (_: unknown, env: Bindings): Promise<void> => createListener(workerDeployment(env))(),
};
