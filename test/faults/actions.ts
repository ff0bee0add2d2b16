import type { CloudEvent } from "../../lib/simulation/cloud.ts";
import type { Call } from "../../lib/simulation/faults.ts";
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
