import { errorAt } from "../../config/error.ts";
import type { Platform } from "../../platform/platform.ts";
import { machineFor, readTokenFile, type Target } from "./credential.ts";

const MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The ServiceAccount of the pod that we run in. */
export async function inClusterTarget(platform: Platform, file: string): Promise<Target> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = platform.env;
  if (!host) {
    throw errorAt(
      { file },
      "inCluster is set, but this is not a pod (KUBERNETES_SERVICE_HOST is not set); name a kubeconfig instead",
    );
  }
  const machine = machineFor(platform, `${file}: inCluster reads the pod's token file`);
  return {
    server: `https://${host.includes(":") ? `[${host}]` : host}:${port}`,
    tls: { ca: await machine.readText(`${MOUNT}/ca.crt`) },
    credentialSource: () => () => readTokenFile(machine, `${MOUNT}/token`, platform.clock),
  };
}
