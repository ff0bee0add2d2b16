import type { Config } from "../config/schema.ts";
import type { Provider } from "../reconcile/provider.ts";
import { createClusterApiProvider } from "./cluster-api/provider.ts";
import type { ProviderContext } from "./context.ts";
import { createOciProvider } from "./oci/provider.ts";
import { createOvhcloudProvider } from "./ovhcloud/provider.ts";

export function createProvider(config: Config["providers"][number], context: ProviderContext): Provider {
  switch (config.type) {
    case "cluster-api":
      return createClusterApiProvider(config, context);
    case "oci":
      return createOciProvider(config, context);
    case "ovhcloud":
      return createOvhcloudProvider(config, context);
  }
}
