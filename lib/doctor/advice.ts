import { hasStatus } from "../kubernetes/client.ts";
import { NetworkError } from "../platform/send.ts";

/** What to do about a call to the API server that failed, where that can be told. */
export function adviceOn(error: unknown): string | undefined {
  // A server that lets anonymous callers in answers a missing credential with 403.
  if (hasStatus(error, 401) || (hasStatus(error, 403) && error.message.includes("system:anonymous"))) {
    return "The credential is missing, expired or for another cluster; get a new one.";
  }
  if (hasStatus(error, 403)) {
    return "Use an account that has this right: docs/kubernetes.md lists them, and `spillway doctor` names all that this one lacks.";
  }
  if (!(error instanceof NetworkError)) return undefined;
  return /certificate/i.test(error.message)
    ? "Give the cluster's own certificate authority, and a TLS server name if its certificate names another host."
    : "Check the address, and that kubectl reaches this cluster from here.";
}
