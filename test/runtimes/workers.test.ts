import { startOnWorkers } from "./drivers/workers.ts";
import { describeRuntime } from "./suite.ts";

describeRuntime("Workers and a Queue", "cloudflare", startOnWorkers);
