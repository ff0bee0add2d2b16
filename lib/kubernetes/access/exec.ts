import * as z from "zod";
import { type Machine, messageOf } from "../../platform/platform.ts";
import type { Credential, Target } from "./credential.ts";

const TIMEOUT_MS = 30_000;

export const execSchema = z.object({
  apiVersion: z.enum(["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"]),
  command: z.string(),
  args: z.array(z.coerce.string()).default([]),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string().default("") })).default([]),
  installHint: z.string().optional(),
  provideClusterInfo: z.boolean().default(false),
});

const answerSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** Runs a kubeconfig's credential plugin. It gets no terminal, so it cannot ask for a login. */
export async function runPlugin(
  exec: z.output<typeof execSchema>,
  { server, tls }: Pick<Target, "server" | "tls">,
  machine: Machine,
  kubeconfig: string,
): Promise<Credential> {
  const cluster = { server, "tls-server-name": tls.serverName, "certificate-authority-data": tls.ca && btoa(tls.ca) };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
  const env = {
    ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec }),
  };
  // As with kubectl, a bare name is looked for on PATH, and a path starts at the kubeconfig.
  const command = /[\\/]/.test(exec.command) ? machine.resolve(exec.command, kubeconfig) : exec.command;
  const heading = `${kubeconfig}: the credential plugin ${exec.command}`;
  const printed = await machine.run(command, exec.args, env, TIMEOUT_MS).catch((error: unknown) => {
    const fix = exec.installHint?.trim() || "Check that kubectl works with this kubeconfig, without a prompt.";
    throw new Error(`${heading} failed: ${messageOf(error)}. ${fix}`);
  });
  try {
    const { status } = answerSchema.parse(JSON.parse(printed));
    const expiresAtMs = Date.parse(status.expirationTimestamp ?? "") || undefined;
    return { token: status.token, cert: status.clientCertificateData, key: status.clientKeyData, expiresAtMs };
  } catch {
    // What it printed may be a secret.
    throw new Error(`${heading} printed no ExecCredential with a token or a certificate; check its arguments`);
  }
}
