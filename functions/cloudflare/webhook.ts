import type { Hono } from "hono";
import { loadApp } from "../webhook.ts";
import { type Bindings, workerDeployment } from "./deployment.ts";

/** Kept, so that a burst of deliveries shares what it has counted. Changing a secret starts a new Worker. */
let app: Hono | undefined;

export default {
  async fetch(request: Request, env: Bindings): Promise<Response> {
    app ??= await loadApp(workerDeployment(env));
    return app.fetch(request);
  },
};
