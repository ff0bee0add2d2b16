import * as z from "zod";

/** A message only wakes: what to do comes from what is then observed. */
export const wakeSchema = z.object({
  cluster: z.string(),
  cause: z.enum(["schedule", "pods", "webhook", "poll", "scan"]),
  /** When it was sent. A pass that began well after that has answered it. */
  atMs: z.number(),
  /** How many invocations queued one another to get here. */
  hops: z.number().default(0),
  /** For `poll`: the poller that hands over. */
  poller: z.string().optional(),
});
export type Wake = z.infer<typeof wakeSchema>;

export interface Queue {
  send(wake: Wake, delayMs?: number): Promise<void>;
}
