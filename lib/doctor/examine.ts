import { InputError } from "../config/error.ts";
import type { KubeClient } from "../kubernetes/client.ts";
import { formatDuration, SECOND_MS } from "../model/duration.ts";
import { messageOf } from "../platform/platform.ts";
import type { Cluster } from "../reconcile/cluster.ts";
import { preview } from "../reconcile/preview.ts";
import type { Finding } from "../reconcile/provider.ts";
import { adviceOn } from "./advice.ts";
import { checkPools } from "./pools.ts";
import { checkRights } from "./rights.ts";

const MOST_SKEW_MS = 30 * SECOND_MS;
const ACCESS_MS = 15 * SECOND_MS;

/** Everything that `spillway doctor` checks. It changes nothing, and a check that cannot be made is a finding. */
export async function examine(cluster: Cluster, readOnly: boolean, deadlineMs: number): Promise<Finding[]> {
  const access = await checkAccess(cluster.kube);
  if (!access.ok) return [access];
  const findings = await Promise.all([
    orFinding("rights", checkRights(cluster, readOnly, deadlineMs)),
    ...cluster.providers.map((provider) => provider.diagnose(deadlineMs)),
    orFinding("plan", checkPlan(cluster, deadlineMs)),
  ]);
  // The Cluster API provider names its checks of rights by their verb.
  const isAskedFor = ({ check }: Finding): boolean => !readOnly || !/^(patch|delete) /.test(check);
  return [access, checkClock(cluster.kube), ...findings.flat().filter(isAskedFor)];
}

async function checkAccess(kube: KubeClient): Promise<Finding> {
  const check = "kubernetes";
  try {
    // Unlike /version, this is closed to anonymous callers, so it tries the credential too.
    await kube.get("/api/v1", kube.platform.clock.now() + ACCESS_MS);
    return { check, ok: true, detail: `${kube.connection.server} accepts the credential` };
  } catch (error) {
    if (error instanceof InputError) throw error;
    return {
      check,
      ok: false,
      detail: messageOf(error),
      fix: adviceOn(error) ?? "Check that this is the address of a working API server.",
    };
  }
}

function checkClock({ skewMs }: KubeClient): Finding {
  const ok = Math.abs(skewMs) <= MOST_SKEW_MS;
  const gap = `${formatDuration(Math.abs(skewMs))} ${skewMs > 0 ? "behind" : "ahead of"}`;
  return {
    check: "clock",
    ok,
    detail: `this machine's ${skewMs === 0 ? "agrees with" : `is ${gap}`} the API server's`,
    fix: ok ? undefined : "Synchronise the clocks with NTP; tokens and signed requests depend on them.",
  };
}

async function checkPlan(cluster: Cluster, deadlineMs: number): Promise<Finding[]> {
  const { pools, report } = await preview(cluster, deadlineMs);
  return checkPools(pools, report.problems, cluster.kube.now());
}

function orFinding(check: string, findings: Promise<Finding[]>): Promise<Finding[]> {
  const fix = "Put the other findings right, then run this again.";
  return findings.catch((error: unknown) => [
    { check, ok: false, detail: `could not be checked: ${messageOf(error)}`, fix },
  ]);
}
