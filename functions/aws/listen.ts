import { createListener } from "../listen.ts";
import { deployment } from "./deployment.ts";

export const handler = createListener(deployment);
