import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { runCommand } from "../../functions/cli/program.ts";
import { nodePlatform } from "../../functions/node/platform.ts";
import { Process } from "../../lib/simulation/process.ts";
import type { World } from "../../lib/simulation/world.ts";

/** Runs command lines against a simulated world, which is kubectl's current cluster and all that they can reach. */
export class Terminal {
  readonly dir = mkdtempSync(join(tmpdir(), "spillway-cli-"));
  readonly env: Record<string, string> = { HOME: this.dir };
  isTTY = false;
  stdin = "";
  skewMs = 0;
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
    onTestFinished(() => rmSync(this.dir, { recursive: true }));
    this.env.KUBECONFIG = this.write("kubeconfig", {
      "current-context": "simulated",
      contexts: [{ name: "simulated", context: { cluster: "c", user: "u" } }],
      clusters: [{ name: "c", cluster: { server: world.cluster.origin } }],
      users: [{ name: "u", user: { token: world.cluster.token } }],
    });
  }

  write(name: string, content: string | Uint8Array | object): string {
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(this.dir, name), isRaw ? content : JSON.stringify(content, undefined, 2));
    return join(this.dir, name);
  }

  /** Makes a config for the world's clouds the default one. */
  configure(settings: object = {}): void {
    const providers = this.#world.clouds.inUse.map((cloud) => cloud.providerConfig());
    this.env.SPILLWAY_CONFIG = this.write("spillway.json", { providers, ...settings });
  }

  /** Resolves once the command has first called out, or has ended. Until then it waits for files, not for the world. */
  async start(...args: string[]) {
    const { clock, wire } = this.#world;
    const own = new Process("cli", clock, this.skewMs);
    const stopping = new AbortController();
    const result = { out: "", err: "", code: undefined as number | undefined, stop: () => stopping.abort() };
    let hasCalled = false;
    const fetch = (url, init) => ((hasCalled = true), wire.fetchFor(own)(url, init));
    void runCommand(args, {
      stdout: { isTTY: this.isTTY, write: (text) => (result.out += text) },
      stderr: { isTTY: this.isTTY, write: (text) => (result.err += text) },
      stdin: () => Readable.from([Buffer.from(this.stdin)]),
      env: this.env,
      platform: async (logging) => ({
        ...nodePlatform({ ...logging, env: this.env }),
        fetch,
        fetchWithTls: () => fetch,
        clock: own,
      }),
      stopSignal: () => stopping.signal,
    }).then((code) => (result.code = code));
    while (!hasCalled && result.code === undefined) await nextTurn();
    return result;
  }

  async run(...args: string[]) {
    const result = await this.start(...args);
    while (result.code === undefined) await this.#world.runFor(1);
    return result;
  }

  async json(...args: string[]) {
    const { out, err } = await this.run(...args, "--json");
    if (!out) throw new Error(err);
    return JSON.parse(out);
  }
}
