import type { ClusterApiConfig } from "../../config/providers/cluster-api.ts";
import { type KubeClient, path } from "../../kubernetes/client.ts";
import { connectKubernetes } from "../../kubernetes/connect.ts";
import { MINUTE_MS } from "../../model/duration.ts";
import type { ProviderContext } from "../context.ts";
import { ProviderError } from "../failure.ts";
import { CLUSTER_API, type InfrastructureTemplate, OPENSHIFT, type Reference, SCALABLE } from "./objects.ts";

const REMEMBERED_MS = 5 * MINUTE_MS;
const APIS = [`${CLUSTER_API}/v1beta2`, `${CLUSTER_API}/v1beta1`, `${OPENSHIFT}/v1beta1`];

/** The machine API that the management cluster serves, in the configured namespace. */
export interface Api {
  kube: KubeClient;
  group: string;
  groupVersion: string;
  plurals: readonly string[];
  namespace: string;
  /** The path of a collection, or of one object in it. */
  path(plural: string, name?: string): string;
}

/** The cluster that holds the Cluster API objects, and what is worth remembering of it while the function is warm. */
export class Management {
  readonly #config: ClusterApiConfig;
  readonly #context: ProviderContext;
  readonly #memory = new Map<string, { value: unknown; untilMs: number }>();
  #kube?: KubeClient;

  constructor(config: ClusterApiConfig, context: ProviderContext) {
    this.#config = config;
    this.#context = context;
  }

  api(deadlineMs: number): Promise<Api> {
    return this.#remember("api", () => this.#discover(deadlineMs));
  }

  /** After a 404, which may only mean that an upgrade has retired the version we knew. */
  forget(): void {
    this.#memory.clear();
  }

  infrastructureTemplate(reference: Reference, deadlineMs: number): Promise<InfrastructureTemplate> {
    const { kind, name } = reference;
    return this.#remember(JSON.stringify(reference), async () => {
      const { kube, namespace } = await this.api(deadlineMs);
      for (const groupVersion of await versionsOf(kube, reference, deadlineMs)) {
        const plural = (await resourcesOf(kube, groupVersion, deadlineMs)).find((each) => each.kind === kind)?.name;
        if (!plural) continue;
        const address = apiPath(groupVersion) + path`/namespaces/${namespace}/${plural}/${name}`;
        return { status: (await kube.get<InfrastructureTemplate>(address, deadlineMs)).status };
      }
      throw new Error(`the management cluster serves no kind ${kind}`);
    });
  }

  async #discover(deadlineMs: number): Promise<Api> {
    const { management, namespace } = this.#config;
    const { platform, file } = this.#context;
    const kube = (this.#kube ??= management ? await connectKubernetes(management, platform, file) : this.#context.kube);
    // OpenShift serves both groups while it migrates, and its own namespace holds only the Machine API's objects.
    const candidates = namespace === "openshift-machine-api" ? APIS.toReversed() : APIS;
    const served = await Promise.all(
      candidates.map(async (groupVersion) => ({
        groupVersion,
        plurals: (await resourcesOf(kube, groupVersion, deadlineMs)).map(({ name }) => name),
      })),
    );
    const found = served.find(({ plurals }) => Object.values(SCALABLE).some((plural) => plurals.includes(plural)));
    if (!found) {
      throw new ProviderError(
        "rejected",
        `${kube.connection.server} serves none of ${APIS.join(", ")}. If Cluster API runs in another cluster, ` +
          `name that one under the provider's "management".`,
      );
    }
    const base = apiPath(found.groupVersion) + path`/namespaces/${namespace}`;
    return {
      ...found,
      kube,
      namespace,
      group: found.groupVersion.startsWith(OPENSHIFT) ? OPENSHIFT : CLUSTER_API,
      path: (plural, name) => base + (name === undefined ? path`/${plural}` : path`/${plural}/${name}`),
    };
  }

  /** Keeps values, never promises: a promise would tie one invocation to another's deadline. */
  async #remember<Value>(key: string, load: () => Promise<Value>): Promise<Value> {
    const { clock } = this.#context.platform;
    for (const [name, { untilMs }] of this.#memory) if (untilMs <= clock.now()) this.#memory.delete(name);
    const known = this.#memory.get(key);
    if (known) return known.value as Value;
    const value = await load();
    this.#memory.set(key, { value, untilMs: clock.now() + REMEMBERED_MS });
    return value;
  }
}

function apiPath(groupVersion: string): string {
  return `/apis/${groupVersion.split("/").map(encodeURIComponent).join("/")}`;
}

type Resource = { name: string; kind: string };

async function resourcesOf(kube: KubeClient, groupVersion: string, deadlineMs: number): Promise<Resource[]> {
  const found = await kube.find<{ resources?: Resource[] }>(apiPath(groupVersion), deadlineMs);
  return found?.resources?.filter(({ name }) => !name.includes("/")) ?? [];
}

/** A group's preferred version may not serve every kind, so all are candidates, the preferred one first. */
async function versionsOf(kube: KubeClient, reference: Reference, deadlineMs: number): Promise<string[]> {
  if (reference.apiVersion) return [reference.apiVersion];
  const address = path`/apis/${reference.apiGroup ?? ""}`;
  const group = await kube.find<{ versions?: { groupVersion: string }[] }>(address, deadlineMs);
  return group?.versions?.map(({ groupVersion }) => groupVersion) ?? [];
}
