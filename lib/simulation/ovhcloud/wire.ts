import type { WireReply } from "../cloud.ts";

/** Thrown anywhere in the simulator, and turned into a reply at its edge. */
export class ApiError extends Error {
  readonly reply: WireReply;

  constructor(status: number, message: string, fields: object = {}) {
    super(message);
    this.reply = json({ ...fields, message }, status);
  }
}

export function json(value: unknown, status = 200, headers: Record<string, string> = {}): WireReply {
  return { status, headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(value) };
}

export function badRequest(message: string): ApiError {
  return new ApiError(400, message, { class: "Client::BadRequest" });
}

export function notFound(what: string): ApiError {
  return new ApiError(404, `${what} does not exist`, { class: "Client::NotFound" });
}

export function conflict(message: string): ApiError {
  return new ApiError(409, message, { class: "Client::Conflict" });
}

export function dateOf(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}

export function randomHex(random: () => number, length: number): string {
  return Array.from({ length }, () => Math.floor(random() * 16).toString(16)).join("");
}

export function randomUuid(random: () => number): string {
  return [8, 4, 4, 4, 12].map((length) => randomHex(random, length)).join("-");
}
