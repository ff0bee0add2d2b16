import picomatch from "picomatch/posix";

const matchers = new Map<string, (text: string) => boolean>();

export function matchesGlob(pattern: string, text: string): boolean {
  let matcher = matchers.get(pattern);
  // `bash` lets a star cross the slashes in an id such as MachineDeployment/default/gpu.
  if (!matcher) matchers.set(pattern, (matcher = picomatch(pattern, { bash: true, dot: true })));
  return pattern === text || matcher(text);
}

/** Whether `pattern`, an id, a name or a glob over either, names the pool. */
export function matchesPool(pattern: string, pool: { id: string; name: string }): boolean {
  return matchesGlob(pattern, pool.name) || matchesGlob(pattern, pool.id);
}
