import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseLogLine } from "../drivers/driver.ts";

/** Lambda drops an invocation once one chain has passed through the function this often. */
const MOST_HOPS = 16;

export interface Outcome {
  hops: number;
  result?: any;
  error?: string;
  timedOut?: boolean;
  dropped?: boolean;
  durationMs?: number;
  peakMiB?: number;
}

/** A Lambda function: each concurrent invocation has its own process, which then stays warm. */
export class LocalFunction {
  readonly outcomes: Outcome[] = [];
  readonly #options;
  readonly #all: ChildProcess[] = [];
  readonly #warm: ChildProcess[] = [];
  #isStopped = false;

  constructor(options: { name: string; dist: string; env: Record<string, string>; timeoutMs: number; logs: any[] }) {
    this.#options = options;
  }

  get running() {
    return this.#all.filter(({ killed }) => !killed).length - this.#warm.length;
  }

  /** `traceIds` are those of the messages in the event. A chain's count travels in them, as it does on AWS. */
  async invoke(event: object, traceIds: string[] = []): Promise<Outcome> {
    const { name, timeoutMs } = this.#options;
    const hops = 1 + Math.max(0, ...traceIds.map((id) => Number(id.split(`Lineage=${name}:`)[1] ?? 0)));
    const outcome: Outcome = { hops, dropped: hops > MOST_HOPS || this.#isStopped };
    if (!outcome.dropped) {
      const child = this.#warm.pop() ?? this.#launch();
      child.send({ event, timeoutMs, traceId: `Root=1-00000000-000000000000000000000000;Lineage=${name}:${hops}` });
      Object.assign(outcome, await answerOf(child));
      if (outcome.timedOut || !child.connected) child.kill("SIGKILL");
      else this.#warm.push(child);
    }
    this.outcomes.push(outcome);
    return outcome;
  }

  stop() {
    this.#isStopped = true;
    for (const child of this.#all) child.kill("SIGKILL");
  }

  #launch() {
    const { name, dist, env, logs } = this.#options;
    const child = fork(join(import.meta.dirname, "bootstrap.js"), [join(dist, "aws", name, "index.mjs")], {
      env: { ...env, AWS_LAMBDA_FUNCTION_NAME: name },
      execArgv: [],
      silent: true,
    });
    for (const input of [child.stdout!, child.stderr!]) {
      createInterface({ input }).on("line", (line) => logs.push(parseLogLine(line)));
    }
    this.#all.push(child);
    return child;
  }
}

function answerOf(child: ChildProcess) {
  return new Promise((resolve) => {
    const onExit = () => resolve({ error: "The function's process ended" });
    child.once("exit", onExit).once("message", (answer) => {
      child.off("exit", onExit);
      resolve(answer);
    });
  });
}
