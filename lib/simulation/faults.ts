import type { WireReply } from "./cloud.ts";
import type { Process } from "./process.ts";

/** One request that a function made. */
export interface Call {
  atMs: number;
  caller: Process;
  method: string;
  url: URL;
  /** What the server answered, if the request reached it. */
  status?: number;
  fault?: Fault;
  /** For a stale read, when its answer was true. */
  staleFromMs?: number;
}

export type Fault =
  /** These never reach the server. */
  | { kind: "refuse"; reply: WireReply }
  | { kind: "disconnect" | "hang" | "kill-before" }
  /** An earlier answer to the same read, if there is one no older than `ms`. */
  | { kind: "stale"; ms: number }
  /** These have their effect first. */
  | { kind: "replace-reply"; reply: WireReply }
  | { kind: "lose-reply" | "cut-body" | "kill-after" }
  /** `slow` delays this reply; `freeze` stops the whole function as the reply arrives. */
  | { kind: "slow" | "freeze"; ms: number };

/** A pattern is tried on the method, path and query, as in `PUT /api/v1/namespaces/spillway/configmaps/x`. */
export type Matcher = RegExp | ((call: Call, body: string) => boolean);

export function describeCall({ method, url }: Call): string {
  return `${method} ${url.pathname}${url.search}`;
}

export function matches(matcher: Matcher, call: Call, body = ""): boolean {
  return matcher instanceof RegExp ? matcher.test(describeCall(call)) : matcher(call, body);
}

/** Whether it is about pools: any call to OCI or OVHcloud, or to Cluster API's objects. */
export function isCloudCall({ url: { pathname } }: Call): boolean {
  return !/^\/(apis?|version)(\/|$)/.test(pathname) || /^\/apis\/[^/]*(cluster\.x-k8s|openshift)\.io/.test(pathname);
}

/** Whether it could change anything: signing in and asking for a report are posts, but not writes. */
export function isWrite({ method, url }: Call): boolean {
  return method !== "GET" && !/(tokens?|CapacityReports|accessreviews)$/.test(url.pathname);
}

/** Any write but those of Spillway's own records and events. */
export function isAction(call: Call): boolean {
  return isWrite(call) && !/\/(configmaps|events)(\/|$)/.test(call.url.pathname);
}

export function isCloudWrite(call: Call): boolean {
  return isWrite(call) && isCloudCall(call);
}

export function isStateWrite(call: Call, body: string): boolean {
  return isWrite(call) && body.includes('"name":"spillway-state"');
}

type Rule = (call: Call, body: string) => Fault | undefined;

/** What goes wrong on the network. Each method returns a function that ends the fault. */
export class Faults {
  readonly #rules = new Map<Rule, { isLasting: boolean }>();

  add(rule: Rule, isLasting = true): () => void {
    this.#rules.set(rule, { isLasting });
    return () => void this.#rules.delete(rule);
  }

  inject(matcher: Matcher, fault: Fault, times = Infinity): () => void {
    let left = times;
    return this.add(
      (call, body) => (left > 0 && matches(matcher, call, body) && left-- ? fault : undefined),
      times === Infinity,
    );
  }

  loseNextReplyTo(matcher: Matcher): () => void {
    return this.inject(matcher, { kind: "lose-reply" }, 1);
  }

  /** Answers with `status` in the server's place. */
  fail(matcher: Matcher, status = 503, times = Infinity): () => void {
    const body = JSON.stringify({ code: "Simulated", message: `A simulated ${status}` });
    return this.inject(matcher, { kind: "refuse", reply: { status, body } }, times);
  }

  killAtNext(matcher: Matcher, when: "before" | "after" = "after"): () => void {
    return this.inject(matcher, { kind: `kill-${when}` }, 1);
  }

  freezeAtNext(matcher: Matcher, ms: number): () => void {
    return this.inject(matcher, { kind: "freeze", ms }, 1);
  }

  /** One that is aimed at a number of calls stays armed, or a test could pass without having met it. */
  endLasting(): void {
    for (const [rule, { isLasting }] of this.#rules) if (isLasting) this.#rules.delete(rule);
  }

  pick(call: Call, body: string): Fault | undefined {
    for (const rule of this.#rules.keys()) {
      const fault = rule(call, body);
      if (fault) return fault;
    }
    return undefined;
  }
}
