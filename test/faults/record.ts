import type { CloudEvent } from "../../lib/simulation/cloud.ts";
import { type Call, describeCall, isWrite } from "../../lib/simulation/faults.ts";
import type { World } from "../../lib/simulation/world.ts";

/** What Spillway did, and what it ran into, by the world's records: one name for each time. */
export function actionsOf(world: World): string[] {
  const reserved = world
    .events()
    .flatMap(({ reason }) => (reason === "Consolidation" ? "reserved a replacement node" : []));
  return [...world.cloudEvents.flatMap(nameEvent), ...world.wire.calls.flatMap(nameCall), ...reserved];
}

function nameEvent(event: CloudEvent): string | [] {
  const { kind } = event.pool;
  if (event.kind === "launch-failed") return `launch failed for ${event.cause}`;
  if (event.kind === "written" || event.by !== "api") return [];
  if (event.kind === "resized") return `${event.to > event.from ? "raised" : "lowered"} ${kind}`;
  if (event.kind !== "terminated") return event.kind;
  return event.machine.registered ? `removed a node of ${kind}` : "removed a machine that was no node";
}

function nameCall({ method, url: { pathname }, status }: Call): string | [] {
  if (pathname.endsWith("/eviction") && status) return status < 300 ? "evicted a pod" : "eviction refused";
  if (pathname.startsWith("/api/v1/nodes/") && method !== "GET" && status === 200) return "tainted or untainted a node";
  return pathname.endsWith("/spillway-state") && status === 409 ? "commit lost to another pass" : [];
}

export function traceOf(world: World, notes: readonly { atMs: number; text: string }[], everything: boolean): string {
  const calls = world.wire.calls.filter((call) => everything || call.fault || isWrite(call));
  const lines = [
    ...notes,
    ...calls.map((call) => ({ atMs: call.atMs, text: `  ${call.caller.name} ${describeExchange(call)}` })),
    ...world.cloudEvents.map(({ atMs, ...event }) => ({ atMs, text: describeEvent(event) })),
    ...world.logs.map(({ atMs, process, message }) => ({ atMs, text: `  ${process} says: ${message}` })),
  ].sort((one, other) => one.atMs - other.atMs);
  const startMs = lines.find(({ atMs }) => atMs > 0)?.atMs ?? 0;
  const stamp = (atMs: number) => (Math.max(0, atMs - startMs) / 1000).toFixed(3).padStart(9);
  return [
    ...lines.map(({ atMs, text }) => `${stamp(atMs)} ${text}`),
    `${stamp(world.clock.now())} targets ${JSON.stringify(world.targets())}`,
    `${stamp(world.clock.now())} pods ${world
      .pods()
      .map(({ name, phase, node }) => `${name}:${node ?? phase}`)
      .join(" ")}`,
    `${stamp(world.clock.now())} saved ${JSON.stringify(world.state?.pools)}`,
  ].join("\n");
}

function describeExchange(call: Call): string {
  return `${describeCall(call)} ${call.status ?? "undelivered"}${call.fault ? ` ${JSON.stringify(call.fault)}` : ""}`;
}

function describeEvent({ pool, ...event }: CloudEvent): string {
  const shown = "machine" in event ? { ...event, machine: event.machine.nodeName } : event;
  return `cloud: ${pool.spec.name} ${JSON.stringify(shown)}`;
}
