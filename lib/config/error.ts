/** Bad input from the user: a config, a kubeconfig or a dump. Commands print its message alone and exit with 2. */
export class InputError extends Error {}

export type KeyPath = readonly PropertyKey[];

export interface Place {
  file: string;
  line?: number;
  path?: KeyPath;
}

/** Such as `pools[0].labels["example.com/tier"]`. */
export function formatPath(path: KeyPath): string {
  const steps = path.map((key) => {
    if (typeof key === "number") return `[${key}]`;
    return /^[\w$-]+$/.test(String(key)) ? `.${String(key)}` : `[${JSON.stringify(String(key))}]`;
  });
  return steps.join("").replace(/^\./, "");
}

/** Starts with `file:line`, which editors and terminals can follow. */
export function errorAt({ file, line, path = [] }: Place, problem: string): InputError {
  const parts = [line === undefined ? file : `${file}:${line}`, formatPath(path), problem];
  return new InputError(parts.filter(Boolean).join(": "));
}
