import { loadApp } from "../webhook.ts";
import { type Bindings, workerDeployment } from "./deployment.ts";

export default {
  fetch: async (request: Request, env: Bindings): Promise<Response> =>
    (await loadApp(workerDeployment(env))).fetch(request),
};
