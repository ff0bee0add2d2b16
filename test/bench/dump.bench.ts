// `spillway plan --from` on a 200 MB dump of each format.
import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { World } from "../../lib/simulation/world.ts";
import { dumpOf } from "../cli/dump-of.ts";

const BYTES = 200e6;
const NODES = 1000;
const REPORT_USAGE = 'process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))';

/** As kubectl prints them. */
const FORMATS = {
  json: {
    item: (object) => JSON.stringify(object, undefined, 4).replace(/^/gm, "        "),
    frame: ['{"apiVersion": "v1", "items": [\n', ",\n", '\n], "kind": "List"}\n'],
  },
  yaml: {
    item: (object) => stringify([object], { indentSeq: false }),
    frame: ["apiVersion: v1\nitems:\n", "", "kind: List\n"],
  },
};

const world = new World({ scheduled: false });
world.addPool("workers", { cpu: 8, size: NODES, max: 2 * NODES });
world.addWorkload("batch", { replicas: 100, cpu: 8, nodeSelector: { size: "large" } });
world.addPool("large", { cpu: 32, labels: { size: "large" } });
await world.runFor(10_000);
const nodes = world.nodes().map(({ metadata }) => metadata.name);
const pod = parse(readFileSync(new URL("dump-pod.yaml", import.meta.url), "utf8"));
const dir = mkdtempSync(join(tmpdir(), "spillway-dump-"));

try {
  for (const [format, { item, frame }] of Object.entries(FORMATS)) {
    const [opening, separator, closing] = frame;
    const path = join(dir, `dump.${format}`);
    const file = openSync(path, "w");
    const template = separator + item(pod);
    let pods = 0;
    for (let bytes = writeSync(file, opening + dumpOf(world).items.map(item).join(separator)); bytes < BYTES; pods++) {
      bytes += writeSync(file, template.replaceAll("NAME", `p${pods}`).replace("NODE", nodes[pods % NODES]));
    }
    writeSync(file, closing);
    closeSync(file);

    const command = [join(process.env.SPILLWAY_DIST ?? "dist", "spillway.js"), "plan", "--json", "--from", path];
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      ["--import", `data:text/javascript,${REPORT_USAGE}`, ...command],
      { encoding: "utf8", maxBuffer: Infinity },
    );
    if (status !== 0 || JSON.parse(stdout).actions.length === 0) throw new Error(`No plan was made: ${stderr}`);
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split("\n").at(-1));
    const seconds = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    console.log(
      `plan --from, 200 MB of ${format} (${NODES} nodes, ${pods} pods): ${seconds} s of processor time, ${Math.round(maxRSS / 1024)} MiB`,
    );
  }
} finally {
  rmSync(dir, { recursive: true });
}
