import { handle, type LambdaContext, type LambdaEvent } from "@hono/aws-lambda";
import { createWebhook } from "../webhook.ts";
import { deployment } from "./deployment.ts";

const app = createWebhook(deployment);

export async function handler(event: LambdaEvent, context: LambdaContext): Promise<unknown> {
  return handle(await app())(event, context);
}
