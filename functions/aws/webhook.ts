import { handle, type LambdaContext, type LambdaEvent } from "@hono/aws-lambda";
import { remember } from "../deployment.ts";
import { loadApp } from "../webhook.ts";
import { deployment } from "./deployment.ts";

const warm = remember(deployment.platform.clock, async () => handle(await loadApp(deployment)));

export async function handler(event: LambdaEvent, context: LambdaContext): Promise<unknown> {
  return (await warm("app"))(event, context);
}
