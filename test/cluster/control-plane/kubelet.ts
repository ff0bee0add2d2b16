import { setTimeout as sleep } from "node:timers/promises";
import { hasStatus, type KubeClient } from "../../../lib/kubernetes/client.ts";

const RUNNING = {
  phase: "Running",
  conditions: ["PodScheduled", "Ready"].map((type) => ({ type, status: "True" })),
};

/** Stands in for every node's kubelet until `signal`: a bound pod is at once ready, and a deleted one at once gone. */
export async function runKubelets(kube: KubeClient, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const deadlineMs = Date.now() + 30_000;
    const bound = { fieldSelector: "spec.nodeName!=" };
    for (const pod of await kube.list("/api/v1/pods", bound, (item: any) => item, deadlineMs)) {
      await tend(kube, pod, deadlineMs).catch((error) => {
        // The pod went, or another of its name came, since the list.
        if (!hasStatus(error, 404, 409)) throw error;
      });
    }
    await sleep(150);
  }
}

async function tend(kube: KubeClient, { metadata, status }: any, deadlineMs: number): Promise<void> {
  const { namespace, name, uid, resourceVersion, deletionTimestamp } = metadata;
  const pod = `/api/v1/namespaces/${namespace}/pods/${name}`;
  if (deletionTimestamp) {
    await kube.write("DELETE", pod, { gracePeriodSeconds: 0, preconditions: { uid } }, deadlineMs);
  } else if (status.phase === "Pending") {
    await kube.write("PATCH", `${pod}/status`, { metadata: { resourceVersion }, status: RUNNING }, deadlineMs);
  }
}
