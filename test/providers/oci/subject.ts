import { ociSchema } from "../../../lib/config/providers/oci.ts";
import type { ProviderContext } from "../../../lib/providers/context.ts";
import { createOciProvider } from "../../../lib/providers/oci/provider.ts";
import type { Server, Site, WireReply, WireRequest } from "../../../lib/simulation/cloud.ts";
import { OciCloud, type OciCloudOptions } from "../../../lib/simulation/oci/cloud.ts";
import { Bench, valueOf } from "../bench.ts";

export const KINDS = ["oci-instance-pool", "oke-node-pool"] as const;

export function ociSubject(
  site: Site,
  options: OciCloudOptions = {},
  config: object = {},
  context: Partial<ProviderContext> = {},
) {
  const cloud = new OciCloud(site, options);
  const subject = {
    cloud,
    requests: [] as WireRequest[],
    /** Runs before the cloud hears a request. A reply that it gives is sent in the cloud's place. */
    intercept: (_request: WireRequest): WireReply | void => {},
    servers: [
      {
        serves: (url) => cloud.serves(url),
        handle(request) {
          subject.requests.push(request);
          return subject.intercept(request) ?? cloud.handle(request);
        },
      },
    ] as Server[],
    createProvider: (usual: ProviderContext) =>
      createOciProvider(ociSchema.parse({ ...cloud.providerConfig(), ...config }), { ...usual, ...context }),
  };
  return subject;
}

export class OciBench extends Bench<ReturnType<typeof ociSubject>> {
  constructor(options: OciCloudOptions = {}, config: object = {}, context: Partial<ProviderContext> = {}) {
    super((site) => ociSubject(site, options, config, context));
  }

  override addPool(spec: Partial<Parameters<OciCloud["addPool"]>[0]> & { name: string }, behaviour = {}) {
    return this.cloud.addPool({ cpu: 4, memoryGi: 16, ...spec }, behaviour);
  }

  async list() {
    return valueOf(await this.call((provider, deadlineMs) => provider.listPools(deadlineMs)));
  }

  writes() {
    return this.subject.requests.filter(({ method, url }) => method !== "GET" && !url.pathname.endsWith("Reports"));
  }
}

export function refusal(status: number, code: string, message = "No."): WireReply {
  return { status, body: JSON.stringify({ code, message }) };
}
