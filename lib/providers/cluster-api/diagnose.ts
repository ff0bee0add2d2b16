import type { Pool } from "../../model/pool.ts";
import type { Finding, Listing } from "../../reconcile/provider.ts";
import type { Api } from "./management.ts";
import { SCALABLE } from "./objects.ts";

export function judgeListing(api: Api, { pools, unreadable }: Listing): Finding[] {
  const ours = pools.filter(({ optedIn }) => optedIn);
  const annotation = `${api.group}/cluster-api-autoscaler-node-group`;
  return [
    { check: "Cluster API", ok: true, detail: `${api.kube.connection.server} serves ${api.groupVersion}` },
    {
      check: "Cluster API pools",
      ok: ours.length > 0,
      detail: `${ours.length} of ${pools.length} in namespace ${api.namespace} are opted in`,
      fix: ours.length > 0 ? undefined : `Annotate each pool to scale with ${annotation}-min-size and -max-size`,
    },
    ...unreadable.map(({ id, failure }) => ({ check: id, ok: false, detail: failure.message })),
    ...ours.flatMap(judgePool),
  ];
}

function judgePool({ id, barred, templateAdvice, instances }: Pool): Finding[] {
  // A pool with a node needs no description, until it first reaches zero.
  const problem = barred?.detail ?? (instances.length === 0 ? templateAdvice : undefined);
  return problem ? [{ check: id, ok: false, detail: problem }] : [];
}

/** Listing has shown the rights to read; the API server is asked about those to write. */
export function checkRights(api: Api, pools: readonly Pool[], deadlineMs: number): Promise<Finding[]> {
  const scaled = Object.entries(SCALABLE).filter(([kind]) =>
    pools.some(({ id, optedIn }) => optedIn && id.startsWith(`${kind}/`)),
  );
  const rights: { verb: string; resource: string; subresource?: string }[] = [
    ...scaled.flatMap(([, resource]) => [
      { verb: "get", resource },
      { verb: "patch", resource, subresource: "scale" },
    ]),
    { verb: "patch", resource: "machines" },
    { verb: "delete", resource: "machines" },
  ];
  return Promise.all(
    rights.map(async (right) => {
      const { status } = await api.kube.write<{ status?: { allowed?: boolean } }>(
        "POST",
        "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
        {
          apiVersion: "authorization.k8s.io/v1",
          kind: "SelfSubjectAccessReview",
          spec: { resourceAttributes: { group: api.group, namespace: api.namespace, ...right } },
        },
        deadlineMs,
      );
      const check = `${right.verb} ${[right.resource, right.subresource].filter(Boolean).join("/")}`;
      if (status?.allowed) return { check, ok: true, detail: `allowed in namespace ${api.namespace}` };
      return {
        check,
        ok: false,
        detail: `refused in namespace ${api.namespace}`,
        fix: "Apply infra/kubernetes/cluster-api.yaml in that namespace",
      };
    }),
  );
}
