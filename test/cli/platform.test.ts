import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { nodePlatform } from "../../functions/node/platform.ts";
import { send } from "../../lib/platform/send.ts";

async function serving(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const platform = nodePlatform({ env: {} });
  const url = `http://127.0.0.1:${server.address().port}`;
  return (method = "GET", body?, ms = 20_000) => send(platform, url, { method, headers: {}, body }, Date.now() + ms);
}

describe("fetch", () => {
  test("calls share one connection", async () => {
    const call = await serving((request, response) => response.end(`${request.socket.remotePort}`));
    expect((await call()).text).toBe((await call()).text);
  });

  test("a DELETE carries its body, and a character split across packets survives", async () => {
    const call = await serving(async (request, response) => {
      const bytes = Buffer.from(await text(request));
      response.write(bytes.subarray(0, 1), () => setTimeout(() => response.end(bytes.subarray(1)), 10));
    });
    expect((await call("DELETE", "é€")).text).toBe("é€");
  });

  test("a compressed answer is unpacked", async () => {
    const call = await serving((_, response) => response.setHeader("content-encoding", "gzip").end(gzipSync("packed")));
    expect((await call()).text).toBe("packed");
  });

  test("a redirect is not followed", async () => {
    const call = await serving((_, response) => response.writeHead(302, { location: "/elsewhere" }).end());
    const { status, headers } = await call();
    expect([status, headers.get("Location")]).toEqual([302, "/elsewhere"]);
  });

  test.each(["identity", "gzip"])("an answer in %s that is cut short is an error", async (encoding) => {
    const call = await serving((_, response) => {
      response
        .setHeader("content-encoding", encoding)
        .write(gzipSync("half").subarray(0, 12), () => response.destroy());
    });
    await expect(call()).rejects.toMatchObject({ sent: true });
  });

  test("an answer that stalls ends at the deadline", async () => {
    const call = await serving((_, response) => response.write("half"));
    await expect(call("GET", undefined, 100)).rejects.toThrow("no answer within");
  });

  test("when a kept connection turns out closed, a read is sent again and a write is not", async () => {
    const used = new Set();
    const call = await serving(({ socket }, response) =>
      used.has(socket) ? socket.destroy() : used.add(socket) && response.end("ok"),
    );
    await call();
    expect((await call()).text).toBe("ok");
    await expect(call("POST", "{}")).rejects.toMatchObject({ sent: true });
  });
});

describe("the log", () => {
  function logged(entry, isTTY, env = {}) {
    let written = "";
    nodePlatform({ env, logTo: { isTTY, write: (line) => (written += line) } }).log({ level: "info", ...entry });
    return written;
  }
  const hostile = "a\n\u001b[2J\u009b\u202eb";

  test("is one JSON object a line, whose own keys no field replaces", () => {
    const line = logged({ message: hostile, fields: { pool: "gpu", level: "debug" } }, false);
    expect(line).toMatch(/^[ -~]+\n$/);
    expect(JSON.parse(line)).toEqual({ time: expect.any(String), level: "info", message: hostile, pool: "gpu" });
  });

  test("is readable on a terminal, where a cluster's text can neither forge a line nor drive the screen", () => {
    const line = logged({ message: hostile, fields: { pool: "gpu", note: hostile, none: undefined } }, true, {
      NO_COLOR: "1",
    });
    expect(line).toMatch(/^\S+ info {2}a\\u000a\\u001b\[2J\\u009b\\u202eb {2}pool=gpu note="[ -~]+"\n$/);
    expect(logged({ message: "m" }, true)).toContain("\u001b[36minfo");
  });

  test("leaves out debug entries unless asked", () => {
    expect(logged({ level: "debug", message: "m" }, false)).toBe("");
    expect(logged({ level: "debug", message: "m" }, false, { SPILLWAY_LOG_LEVEL: "debug" })).not.toBe("");
  });
});
