import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { World } from "../../lib/simulation/world.ts";
import { dumpOf } from "./dump-of.ts";
import { Terminal } from "./terminal.ts";

/** One node with a bare pod, a pod that needs a second node, and one that no pool can hold. */
async function setUp(options = {}) {
  const world = new World({ scheduled: false, ...options });
  world.addPool("workers", { size: 1, max: 5 });
  world.addDaemonSet("agent");
  world.addPod("resident", { cpu: 3 });
  await world.runFor(MINUTE_MS);
  world.addPod("giant", { cpu: 64 });
  world.addPod("report", { cpu: 3 });
  await world.runFor(10_000);
  return { world, terminal: new Terminal(world) };
}

describe("plan", () => {
  test("shows the resize and why a pod is not helped, with no config, and only reads", async () => {
    const { world, terminal } = await setUp();
    const { code, out } = await terminal.run("plan");
    expect(code).toBe(0);
    expect(out).toMatch(/^grow +workers +1 -> 2 +pending-pods/m);
    expect(out).toMatch(/^default\/giant +no-pool-helps/m);
    expect(out).not.toContain("\u001b");
    expect(world.calls().filter((call) => !call.startsWith("GET "))).toEqual([]);
  });

  test("from a dump in either format gives the live plan, and calls nothing", async () => {
    const { world, terminal } = await setUp();
    const { actions, report } = await terminal.json("plan");
    const calls = world.calls().length;
    terminal.stdin = `\uFEFF${stringify(dumpOf(world)).replaceAll("\n", "\r\n")}`;
    for (const from of [terminal.write("dump.json", dumpOf(world)), "-"]) {
      expect(await terminal.json("plan", "--from", from)).toMatchObject({ actions, report });
    }
    expect(world.calls()).toHaveLength(calls);
  });

  test("from a dump follows a config, without its access to the cluster", async () => {
    const { world, terminal } = await setUp();
    terminal.configure({ cluster: { kubeconfig: "${UNSET}" }, pools: [{ match: "workers", max: 1 }] });
    expect((await terminal.json("plan", "--from", terminal.write("dump.json", dumpOf(world)))).actions).toEqual([]);
  });

  test.each([
    [/^DaemonSet$/, /no DaemonSet, though Pod default\/agent.* add daemonsets/],
    [/^Machine$/, /no Machine, though Node .* add machines/],
    [/^Pod$/, /no Pod, .* add pods/],
  ])("from a dump without %s says what to add", async (left, message) => {
    const { world, terminal } = await setUp();
    const { code, out, err } = await terminal.run(
      "plan",
      "--from",
      terminal.write(
        "d.json",
        dumpOf(world, (kind) => !left.test(kind)),
      ),
    );
    expect([code, out]).toEqual([2, ""]);
    expect(err).toMatch(message);
  });

  test("shows colour and progress on a terminal", async () => {
    const { world, terminal } = await setUp();
    terminal.isTTY = true;
    const { out, err } = await terminal.run("plan", "--from", terminal.write("dump.json", dumpOf(world)));
    expect(out).toContain("\u001b[32mgrow");
    expect(err).toMatch(/Reading \S+dump.json: 0 of 0 MiB/);
  });

  test("lets no text from a dump drive the terminal", async () => {
    const { world, terminal } = await setUp();
    const file = terminal.write(
      "dump.json",
      JSON.stringify(dumpOf(world)).replaceAll("giant", "gi\\u001b[2J\\u009bant"),
    );
    expect((await terminal.run("plan", "--from", file)).out).toContain("gi\\u001b[2J\\u009bant");
    expect((await terminal.run("plan", "--from", file, "--json")).out).toContain("gi\\u001b[2J\\u009bant");
  });
});

describe("explain", () => {
  test("says for each pool why it does or does not help a pod", async () => {
    const { terminal } = await setUp();
    expect(await terminal.json("explain", "pod/report")).toMatchObject({
      reason: "scale-up",
      pools: [{ reason: "scale-up" }],
    });
    expect((await terminal.run("explain", "pod/default/giant")).out).toMatch(/workers +insufficient-resources/);
  });

  test("says where a running pod is, and that this pod keeps its node", async () => {
    const { world, terminal } = await setUp();
    const { node } = world.pod("resident");
    expect(await terminal.json("explain", "pod/resident")).toMatchObject({ waiting: false, node });
    expect(await terminal.json("explain", `node/${node}`)).toMatchObject({
      node,
      pool: "workers",
      detail: expect.stringContaining("resident"),
    });
  });

  test("has an answer for a node in no pool", async () => {
    const { world, terminal } = await setUp();
    world.addNode("control-plane", { cpu: 1 });
    expect(await terminal.json("explain", "node/control-plane")).toMatchObject({ reason: "no-pool" });
  });

  test("asks for the namespace only when a name is in several", async () => {
    const { world, terminal } = await setUp();
    world.addPod("giant", { namespace: "other" });
    expect(await terminal.run("explain", "pod/giant")).toMatchObject({
      code: 2,
      err: expect.stringContaining("other/giant"),
    });
    expect((await terminal.json("explain", "pod/giant", "-n", "default")).reason).toBe("no-pool-helps");
  });

  test.each(["pod/absent", "node/absent", "report", "deployment/web"])("refuses %s as bad input", async (subject) => {
    expect(await (await setUp()).terminal.run("explain", subject)).toMatchObject({ code: 2, out: "" });
  });
});

describe("status", () => {
  test("shows what the passes did, and needs no cloud's secret", async () => {
    const { world, terminal } = await setUp();
    world.functions.start();
    await world.runFor(3 * MINUTE_MS);
    terminal.configure({ providers: [{ type: "oci", compartmentId: "${UNSET}" }] });
    const { code, out } = await terminal.run("status");
    expect(code).toBe(0);
    expect(out).toMatch(/^workers +2 +2 /m);
    expect(out).toMatch(/ago +grow +workers/);
  });

  test("fails when no pass has finished, or none lately", async () => {
    const { world, terminal } = await setUp();
    expect(await terminal.run("status")).toMatchObject({
      code: 1,
      err: expect.stringContaining("No pass has saved a status"),
    });
    world.functions.wake("schedule");
    await world.runFor(30 * MINUTE_MS);
    expect(await terminal.run("status")).toMatchObject({
      code: 1,
      out: expect.stringContaining("check that Spillway is running"),
    });
  });
});
