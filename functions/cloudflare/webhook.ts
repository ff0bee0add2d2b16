import type { Hono } from "hono";
import { createWebhook } from "../webhook.ts";
import { type Bindings, workerDeployment } from "./deployment.ts";

let app: (() => Promise<Hono>) | undefined;

export default {
  async fetch(request: Request, env: Bindings): Promise<Response> {
    app ??= createWebhook(workerDeployment(env));
    return (await app()).fetch(request);
  },
};
