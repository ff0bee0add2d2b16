import type { PodTemplate } from "kubernetes-types/core/v1.d.ts";
import type { ObjectMeta } from "kubernetes-types/meta/v1.d.ts";
import pLimit from "p-limit";
import type { Pod } from "../model/pod.ts";
import {
  ATOMIC_CLASS,
  CHECK_CAPACITY_CLASS,
  type Condition,
  isOver,
  type ProvisioningRequest,
} from "../model/request.ts";
import { hasStatus, type KubeClient, path } from "./client.ts";
import type { PodReader } from "./objects/pod.ts";

const API_VERSIONS = ["autoscaling.x-k8s.io/v1", "autoscaling.x-k8s.io/v1beta1"];

interface KubeRequest {
  metadata: ObjectMeta;
  spec: {
    provisioningClassName: string;
    parameters?: Record<string, string>;
    podSets: { count: number; podTemplateRef: { name?: string } }[];
  };
  status?: { conditions?: Condition[] };
}

/** The ProvisioningRequests that are ours to serve, with their pod templates. None when the CRD is not installed. */
export async function readRequests(
  kube: KubeClient,
  pods: PodReader,
  deadlineMs: number,
): Promise<ProvisioningRequest[]> {
  const limit = pLimit(8);
  const templates = new Map<string, Promise<Pod | undefined>>();
  const podOf = (namespace: string, name: string): Promise<Pod | undefined> => {
    const address = path`/api/v1/namespaces/${namespace}/podtemplates/${name}`;
    const read = async (): Promise<Pod | undefined> => {
      const template = (await kube.find<PodTemplate>(address, deadlineMs))?.template;
      return template && pods.fromTemplate(template, namespace, name);
    };
    const pod = templates.get(address) ?? limit(read);
    templates.set(address, pod);
    return pod;
  };
  const withPods = async (request: ProvisioningRequest): Promise<ProvisioningRequest> => {
    const podSets = request.podSets.map(async (set) => ({
      ...set,
      pod: set.templateName ? await podOf(request.namespace, set.templateName) : undefined,
    }));
    return { ...request, podSets: await Promise.all(podSets) };
  };
  const requests = await listRequests(kube, deadlineMs);
  return Promise.all(requests.map((request) => (isOver(request) ? Promise.resolve(request) : withPods(request))));
}

async function listRequests(kube: KubeClient, deadlineMs: number): Promise<ProvisioningRequest[]> {
  for (const apiVersion of API_VERSIONS) {
    try {
      return await kube.list(
        `/apis/${apiVersion}/provisioningrequests`,
        {},
        (item: KubeRequest) => toRequest(item, apiVersion),
        deadlineMs,
      );
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return [];
}

function toRequest({ metadata, spec, status }: KubeRequest, apiVersion: string): ProvisioningRequest | undefined {
  const atomic = spec.provisioningClassName === ATOMIC_CLASS;
  // A check that names a processor instance belongs to the autoscaler that was started under that name.
  const isCheck = spec.provisioningClassName === CHECK_CAPACITY_CLASS && !spec.parameters?.processorInstance;
  if ((!atomic && !isCheck) || metadata.deletionTimestamp) return undefined;
  const { uid = "", namespace = "", name = "", resourceVersion = "", creationTimestamp = "" } = metadata;
  return {
    uid,
    namespace,
    name,
    apiVersion,
    resourceVersion,
    atomic,
    noRetry: spec.parameters?.noRetry === "true",
    createdAtMs: Date.parse(creationTimestamp),
    conditions: status?.conditions ?? [],
    podSets: spec.podSets.map(({ count, podTemplateRef }) => ({ count, templateName: podTemplateRef.name ?? "" })),
  };
}

function addressOf({ apiVersion, namespace, name }: ProvisioningRequest): string {
  return `/apis/${apiVersion}${path`/namespaces/${namespace}/provisioningrequests/${name}`}`;
}

export async function answerRequest(
  kube: KubeClient,
  request: ProvisioningRequest,
  conditions: readonly Condition[],
  deadlineMs: number,
): Promise<void> {
  const body = { metadata: { resourceVersion: request.resourceVersion }, status: { conditions } };
  await kube.write("PATCH", `${addressOf(request)}/status`, body, deadlineMs);
}

export async function deleteRequest(kube: KubeClient, request: ProvisioningRequest, deadlineMs: number): Promise<void> {
  await kube.write("DELETE", addressOf(request), { preconditions: { uid: request.uid } }, deadlineMs);
}
