import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Driver, parseLogLine, type Setup } from "./driver.ts";

export async function startOnNode({ dist, configs, env, invocationSeconds }: Setup): Promise<Driver> {
  const { nodePlatform, parseConfig, startRuntime } = await import(pathToFileURL(join(dist, "index.js")).href);
  const logs = [];
  const runtime = await startRuntime({
    configs: configs.map((config) => parseConfig(JSON.stringify(config), { file: "spillway.json", env })),
    platform: nodePlatform({
      env: { SPILLWAY_INVOCATION_SECONDS: `${invocationSeconds}` },
      logTo: { write: (line) => logs.push(parseLogLine(line)) },
    }),
    http: { port: 0 },
  });
  return {
    logs,
    send: (message) => runtime.queue.send(message),
    fetch: (path, init) => fetch(runtime.url + path, init),
    stop: () => runtime.stop(),
  };
}
