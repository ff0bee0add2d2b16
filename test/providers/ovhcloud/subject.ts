import { ovhcloudSchema } from "../../../lib/config/providers/ovhcloud.ts";
import type { ProviderContext } from "../../../lib/providers/context.ts";
import { createOvhcloudProvider } from "../../../lib/providers/ovhcloud/provider.ts";
import type { Server, Site, WireReply, WireRequest } from "../../../lib/simulation/cloud.ts";
import { OvhCloud, type OvhCloudOptions, SWITCHES } from "../../../lib/simulation/ovhcloud/cloud.ts";
import { Bench, valueOf } from "../bench.ts";

/** The defaults, then each other value of each switch. */
export const VARIANTS: [string, OvhCloudOptions][] = [
  ["the defaults", {}],
  ...Object.entries(SWITCHES).flatMap(([name, values]) =>
    values.slice(1).map((value): [string, OvhCloudOptions] => [`${name} ${value}`, { [name]: value }]),
  ),
];

/** Stands between the provider and the simulator, to keep what passes and to let a test answer instead. */
export class Tap implements Server {
  readonly exchanges: (WireRequest & { reply: WireReply })[] = [];
  answer?: (request: WireRequest) => WireReply | undefined;
  readonly #cloud: OvhCloud;

  constructor(cloud: OvhCloud) {
    this.#cloud = cloud;
  }

  serves(url: URL) {
    return this.#cloud.serves(url);
  }

  handle(request: WireRequest) {
    const reply = this.answer?.(request) ?? this.#cloud.handle(request);
    this.exchanges.push({ ...request, reply });
    return reply;
  }

  to(pathEnd: string) {
    return this.exchanges.filter(({ url }) => url.pathname.endsWith(pathEnd));
  }

  get writes() {
    return this.exchanges.filter(({ method, url }) => method !== "GET" && url.pathname.startsWith("/1.0/"));
  }
}

export function aSubject(site: Site, options: OvhCloudOptions = {}, overrides: object = {}) {
  const cloud = new OvhCloud(site, options);
  const tap = new Tap(cloud);
  /** A test may change it, for providers made later. */
  const config: Record<string, unknown> = { ...cloud.providerConfig(), ...overrides };
  return {
    cloud,
    tap,
    config,
    servers: [tap],
    createProvider: (context: ProviderContext) => createOvhcloudProvider(ovhcloudSchema.parse(config), context),
    silentAbout: cloud.project.settings.outOfStock === "error" ? [] : ["capacity" as const],
  };
}

export function aBench(options: OvhCloudOptions = {}, overrides: object = {}) {
  const bench = new Bench((site) => aSubject(site, options, overrides));
  const tryList = (provider = bench.provider) => bench.call((_, deadlineMs) => provider.listPools(deadlineMs));
  const list = async (provider = bench.provider) => valueOf(await tryList(provider));
  return { bench, ...bench.subject, clock: bench.site.clock, tryList, list };
}

export const B3_8 = { cpu: 2, memoryGi: 8 };
