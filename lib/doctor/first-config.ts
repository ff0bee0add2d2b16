import { stringify } from "yaml";
import type { ClusterApiSite, Discovery } from "./discover.ts";

export interface FirstConfig {
  text: string;
  poolCount: number;
  /** What its user has yet to do. */
  steps: string[];
}

/** Text from the cluster as one value on one line, in which `${` is no reference. */
const value = (text: string): string =>
  stringify(text.replaceAll("${", "$$${"), {
    lineWidth: 0,
    blockQuote: false,
    doubleQuotedAsJSON: true,
    defaultStringType: /\p{C}/u.test(text) ? "QUOTE_DOUBLE" : "PLAIN",
  }).trim();

const OPTIONAL_PARTS = `
# Caps on the whole cluster, applied before anything is bought.
# limits: { nodes: 200, cpu: 1600, memory: 6Ti }

scaleDown:
  unneededTime: 10m # how long a node's pods must have fitted elsewhere before it is removed
  delayAfterAdd: 10m # a pool that grew is left alone for this long
  replace: false # true also swaps nodes for cheaper ones

# The page, metrics and holds over HTTP stay closed until there is a token.
# http:
#   token: \${SPILLWAY_TOKEN}
`;

/** A commented config for what was found. It is valid as it stands. */
export function firstConfig(found: Discovery, access: { kubeconfig?: string; context?: string }): FirstConfig {
  const steps: string[] = [];
  const providers = [...clusterApi(found, steps), ...oci(found, steps), ...ovhcloud(found, steps)];
  const cloudPools = [...found.oci, ...found.ovhcloud];
  if (providers.length === 0) {
    steps.push("Add a provider by hand, as no Cluster API, OCI or OVHcloud pool was found: see docs/configuration.md");
  }
  if (cloudPools.length > 0)
    steps.push("Set each pool's min and max: both are its present size, so it would not change");
  const lines = [
    "# Spillway's config. Paths start at this file, and ${NAME} reads the environment.",
    "# `spillway schema` prints its JSON Schema, for editors.",
    "",
    "cluster:",
    access.kubeconfig
      ? `  kubeconfig: ${value(access.kubeconfig)}`
      : "  # kubeconfig: ./kubeconfig # default: KUBECONFIG, then ~/.kube/config",
    ...(access.context
      ? [`  context: ${value(access.context)} # so that switching kubectl's context changes nothing`]
      : []),
    "",
    "providers:",
    ...providers,
    "",
    "# An OCI or OVHcloud pool is scaled only if an entry matches it. For Cluster API, entries are optional.",
    "pools:",
    ...cloudPools.flatMap(([pool, size]) => [`  - match: ${value(pool)}`, `    min: ${size}`, `    max: ${size}`]),
    "  # - match: gpu-* # an id, a name or a glob",
    "  #   min: 0",
    "  #   max: 10",
    "  #   priority: 10 # higher is tried first; among equals, the cheapest plan wins",
    "  #   price: 0.42 # of one node, per hour",
    OPTIONAL_PARTS,
  ];
  const poolCount = cloudPools.length + found.clusterApi.reduce((sum, site) => sum + site.pools.length, 0);
  return { text: lines.join("\n"), poolCount, steps };
}

function clusterApi({ clusterApi: sites, managedElsewhere }: Discovery, steps: string[]): string[] {
  if (managedElsewhere) {
    steps.push("Set MANAGEMENT_KUBECONFIG to the path of the kubeconfig of the cluster that holds this one's Machines");
    return [
      ...siteLines({ ...managedElsewhere, pools: [] }),
      "    management:",
      "      kubeconfig: ${MANAGEMENT_KUBECONFIG}",
    ];
  }
  if (sites.length > 1) {
    steps.push("Under providers, uncomment the one Cluster API cluster whose nodes join this cluster");
    return sites.flatMap(siteLines).map((line) => line.replace("  ", "  # "));
  }
  for (const { namespace, pools } of sites) {
    const [pool] = pools;
    if (!pool || pools.some(({ bounds }) => bounds)) continue;
    const { kind, name, size, annotationPrefix: prefix } = pool;
    const bounds = `${prefix}min-size=${size} ${prefix}max-size=${size + 3}`;
    steps.push(`Let a pool opt in, such as: kubectl -n ${namespace} annotate ${kind.toLowerCase()} ${name} ${bounds}`);
  }
  return sites.flatMap(siteLines);
}

function siteLines({ namespace, clusterName, pools }: ClusterApiSite): string[] {
  return [
    "  - type: cluster-api # pools opt in with Cluster API's own min-size and max-size annotations",
    `    namespace: ${value(namespace)}`,
    ...(clusterName ? [`    clusterName: ${value(clusterName)}`] : []),
    ...pools.map(({ kind, name, size, bounds }) => {
      const range = bounds ? `from ${Number(bounds.min)} to ${Number(bounds.max)}` : "has not opted in";
      return `    # ${kind} ${value(name)}: size ${size}, ${range}`;
    }),
  ];
}

function oci({ compartments }: Discovery, steps: string[]): string[] {
  if (compartments.size === 0) return [];
  steps.push("Check that ~/.oci/config holds an API key with the rights in docs/oci.md");
  const known = [...compartments].flatMap((compartment) => (compartment ? value(compartment) : []));
  if (known.length === 0) steps.push("Set OCI_COMPARTMENT_ID to the compartment that holds the pools");
  return (known.length > 0 ? known : ["${OCI_COMPARTMENT_ID}"]).flatMap((compartment) => [
    "  - type: oci # a pool that no node names was not found; add it under pools",
    "    configFile: ~/.oci/config",
    `    compartmentId: ${compartment}`,
  ]);
}

function ovhcloud({ ovhcloud: pools }: Discovery, steps: string[]): string[] {
  if (pools.size === 0) return [];
  steps.push("Set OVH_PROJECT_ID, OVH_CLUSTER_ID, OVH_CLIENT_ID and OVH_CLIENT_SECRET, as docs/ovhcloud.md describes");
  return [
    "  - type: ovhcloud # pools that have no nodes now were not found; add them under pools",
    "    endpoint: ovh-eu # or ovh-ca, ovh-us",
    "    projectId: ${OVH_PROJECT_ID}",
    "    clusterId: ${OVH_CLUSTER_ID}",
    "    auth:",
    "      method: oauth2",
    "      clientId: ${OVH_CLIENT_ID}",
    "      clientSecret: ${OVH_CLIENT_SECRET}",
  ];
}
