import pLimit from "p-limit";
import { digest } from "../model/digest.ts";
import { type KubeClient, path } from "./client.ts";

/** A burst of thousands of pods is told through its first few. */
const MOST_EVENTS = 40;
const REPEAT_AFTER_MS = 5 * 60_000;

export interface ClusterEvent {
  about: { kind: "Pod" | "Node"; namespace?: string; name: string; uid: string };
  reason: string;
  message: string;
  isWarning?: boolean;
}

/** Best effort: an event that cannot be written is dropped. */
export async function sendEvents(kube: KubeClient, events: readonly ClusterEvent[], deadlineMs: number): Promise<void> {
  const nowMs = kube.now();
  const time = new Date(nowMs).toISOString();
  const limit = pLimit(4);
  const send = async ({ about, reason, message, isWarning }: ClusterEvent): Promise<void> => {
    // The same event within a few minutes gets the same name, so the API server drops the repeat.
    const name = `spillway-${digest([about.uid, reason, message, Math.floor(nowMs / REPEAT_AFTER_MS)])}`;
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { name },
      involvedObject: { apiVersion: "v1", ...about },
      reason,
      message: message.slice(0, 1000),
      type: isWarning ? "Warning" : "Normal",
      source: { component: "spillway" },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    };
    await kube.write("POST", path`/api/v1/namespaces/${about.namespace ?? "default"}/events`, event, deadlineMs);
  };
  await Promise.allSettled(events.slice(0, MOST_EVENTS).map((event) => limit(send, event)));
}
