import { HOUR_MS } from "../../model/duration.ts";
import type { Settings } from "./options.ts";
import { timestamp } from "./wire.ts";

export const KEPT_MS = 12 * HOUR_MS;

export type Shortage = "capacity" | "quota";

export interface WorkRequest {
  id: string;
  operationType: string;
  status: "IN_PROGRESS" | "FAILED" | "SUCCEEDED" | "CANCELED";
  acceptedAtMs: number;
  finishedAtMs?: number;
  errors: { code: string; message: string; atMs: number }[];
}

const LIMIT_TEXT =
  "The following service limits were exceeded: standard-e4-core-count. " +
  "Request a service limit increase from the service limits page in the console. ";

/** As a direct launch words it, and as an OKE node's error does. */
export function launchError(cause: Shortage): { code: string; message: string; status: string } {
  return cause === "capacity"
    ? { code: "InternalError", message: "Out of host capacity.", status: "500" }
    : { code: "LimitExceeded", message: LIMIT_TEXT, status: "400" };
}

export function workRequestError(
  cause: Shortage,
  count: number,
  settings: Settings,
): { code: string; message: string } {
  const { code, message, status } = launchError(cause);
  const summary = `${count} node(s) launch failure`;
  return {
    code:
      settings.errorWording === "message"
        ? "GetWorkRequestGeneric"
        : cause === "quota"
          ? "ServiceLimit"
          : "OutOfCapacity",
    message:
      settings.errorWording === "code"
        ? summary
        : `${summary}. Reason for failure on one of the nodes : (${status}, ${code}, false) ${message}\nTimestamp: 0`,
  };
}

export function workRequestView(request: WorkRequest, compartmentId: string, settings: Settings): object {
  const { id, operationType, status, acceptedAtMs, finishedAtMs } = request;
  return {
    id,
    operationType,
    status,
    compartmentId,
    percentComplete: finishedAtMs === undefined ? 0 : 100,
    timeAccepted: timestamp(acceptedAtMs, settings),
    timeStarted: timestamp(acceptedAtMs, settings),
    timeFinished: timestamp(finishedAtMs, settings),
  };
}
