import { accessSchema } from "./cluster.ts";
import { SourceDocument } from "./document.ts";
import type { KeyPath } from "./error.ts";
import { inputJsonSchema } from "./issues.ts";
import { type Config, configSchema } from "./schema.ts";

/** One of the three functions, `state` for a command that calls no cloud, or `offline` for a plan from a dump. */
export type Role = "reconcile" | "listen" | "webhook" | "state" | "offline";

export interface ConfigSource {
  /** Named in messages; relative paths start there. */
  file: string;
  env: Readonly<Record<string, string | undefined>>;
  /** Leaves out what that role does not need, so that it need not be given those secrets. */
  role?: Role;
}

/** Patterns over dotted key paths. */
const NOT_NEEDED: Record<Role, RegExp> = {
  reconcile: /^http$/,
  listen: /^(?!(cluster|listen)(\.|$))./,
  webhook: /^providers$/,
  state: /^(providers|http\.(token|readToken|webhooks))$/,
  offline: new RegExp(
    `^(http|providers\\.\\d+\\.management|cluster\\.(${Object.keys(accessSchema.shape).join("|")}))$`,
  ),
};

export function omittedFor(role: Role): (path: KeyPath) => boolean {
  return (path) => NOT_NEEDED[role].test(path.join("."));
}

/** Reads a config in YAML or JSON, or throws an InputError that names the place, the cause and the fix. */
export function parseConfig(text: string, { file, env, role }: ConfigSource): Config {
  const document = new SourceDocument(text, file);
  const written = new Map<string, string>();
  const resolve = (value: string, path: KeyPath): string => {
    const resolved = interpolate(value, env, (problem) => document.error(path, problem));
    if (resolved !== value) written.set(resolved, value);
    return resolved;
  };
  // What the environment holds may be a secret, so a message quotes the reference to it.
  const hide = (message: string): string =>
    [...written].reduce((safe, [resolved, value]) => safe.replaceAll(`"${resolved}"`, () => `"${value}"`), message);

  const data = document.toData(resolve, role && omittedFor(role));
  if (data === undefined) throw document.error([], "it holds no settings; `spillway init` writes a first config");
  return { ...document.validate(configSchema, data, { hide }), file };
}

/** Works on parsed values, so that whatever a variable holds stays one value. */
function interpolate(value: string, env: ConfigSource["env"], fail: (problem: string) => Error): string {
  return value.replace(/\$\$\{|\$\{(?:([A-Za-z_]\w*)\})?/g, (match, name: string | undefined) => {
    if (match === "$${") return "${";
    if (!name) throw fail('"${" must start a reference like ${NAME}; write "$${" to mean those two characters');
    const found = env[name];
    if (typeof found === "string") return found;
    throw fail(`the environment variable ${name} is not set; set it, or write $\${${name}} to mean that text`);
  });
}

/** For editors, and printed by `spillway schema`. */
export function configJsonSchema(): object {
  return { title: "Spillway config", ...inputJsonSchema(configSchema) };
}
