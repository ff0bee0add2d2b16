import type { Failure } from "../../model/pool.ts";

const CAPACITY = "oci capacity of ";
const QUOTA = "oci quota of ";

/** Hosts run out per shape and availability domain; limits are per shape. A pool's widest scope of each kind is first. */
export function scopesOf(shapes: readonly string[], domains: readonly string[], region: string): string[] {
  const places = [domains.join(" or "), ...domains];
  const scopes = [shapes.join(" or "), ...shapes].flatMap((shape) => [
    ...places.map((place) => `${CAPACITY}${shape} in ${place}`),
    `${QUOTA}${shape} in ${region}`,
  ]);
  return [...new Set(scopes)];
}

/** Names the shortage among a pool's `scopes`: in one domain where OCI said which, else in any of the pool's. */
export function scoped(failure: Failure, scopes: readonly string[], domain?: string): Failure {
  if (failure.kind !== "capacity" && failure.kind !== "quota") return failure;
  const ofKind = scopes.filter((scope) => scope.startsWith(failure.kind === "quota" ? QUOTA : CAPACITY));
  return { ...failure, scope: ofKind.find((scope) => scope.endsWith(` in ${domain}`)) ?? ofKind[0] };
}
