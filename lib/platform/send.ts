import { type Clock, type Fetch, type FetchInit, type FetchResponse, messageOf } from "./platform.ts";

/** No single call may use up an invocation. */
const LONGEST_CALL_MS = 30_000;

export interface Reply {
  status: number;
  headers: FetchResponse["headers"];
  text: string;
}

/** No whole answer came. Unless `sent` is false, the request may have had its effect. */
export class NetworkError extends Error {
  readonly sent: boolean;

  constructor(message: string, sent: boolean) {
    super(message);
    this.sent = sent;
  }
}

/** The answer was given up on for its size. */
export class TooLargeError extends Error {}

/** One request and its whole answer, before `deadlineMs` on the platform's clock. Any status is an answer. */
export async function send(
  { fetch, clock }: { fetch: Fetch; clock: Clock },
  url: string,
  init: Omit<FetchInit, "signal">,
  deadlineMs: number,
  mostBytes?: number,
): Promise<Reply> {
  // A function that was frozen wakes up here with its lease gone, and must not write.
  const leftMs = Math.min(deadlineMs - clock.now(), LONGEST_CALL_MS);
  if (leftMs <= 0) throw new NetworkError(`no time was left to call ${new URL(url).host}`, false);
  const abort = new AbortController();
  const cancel = clock.after(leftMs, () => abort.abort());
  try {
    const response = await fetch(url, { ...init, signal: abort.signal });
    const text = await (mostBytes && response.body ? textWithin(response.body, mostBytes) : response.text());
    return { status: response.status, headers: response.headers, text };
  } catch (error) {
    if (error instanceof TooLargeError) throw error;
    const cause = abort.signal.aborted
      ? `no answer within ${Math.round(leftMs)} ms`
      : messageOf((error instanceof Error && error.cause) || error);
    throw new NetworkError(`${new URL(url).host}: ${cause}`, true);
  } finally {
    cancel();
  }
}

async function textWithin(body: AsyncIterable<Uint8Array>, mostBytes: number): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of body) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length > mostBytes) throw new TooLargeError(`The answer is over ${mostBytes} bytes`);
  }
  return text;
}
