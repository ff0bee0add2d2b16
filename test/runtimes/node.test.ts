import { startOnNode } from "./drivers/node.ts";
import { describeRuntime } from "./suite.ts";

describeRuntime("one Node process", "cli", startOnNode);
