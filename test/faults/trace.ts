import type { CloudEvent } from "../../lib/simulation/cloud.ts";
import { type Call, describeCall, isWrite } from "../../lib/simulation/faults.ts";
import type { World } from "../../lib/simulation/world.ts";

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
