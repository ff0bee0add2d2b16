import { once } from "node:events";
import { serve } from "@hono/node-server";
import { chromium } from "playwright-core";
import { debianProgram } from "./metrics-programs.ts";

/** A Chromium that can resolve no name, so it reaches nothing but loopback. */
export function launchChromium() {
  const args = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  return chromium.launch({ executablePath: debianProgram("chromium"), args });
}

export async function serveOnLoopback(fetch) {
  const server: any = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}
