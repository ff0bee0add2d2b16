import type { PoolSpec } from "../cloud.ts";

export interface Flavor {
  name: string;
  cpu: number;
  memoryGi: number;
  gpus: number;
}

export const DISK_GB = 100;

const SOLD: [name: string, cpu: number, memoryGi: number, gpus: number][] = [
  ["b2-7", 2, 7, 0],
  ["b3-8", 2, 8, 0],
  ["b3-16", 4, 16, 0],
  ["b3-32", 8, 32, 0],
  ["b3-64", 16, 64, 0],
  ["c3-8", 4, 8, 0],
  ["c3-16", 8, 16, 0],
  ["r3-16", 2, 16, 0],
  ["r3-64", 8, 64, 0],
  ["t1-45", 8, 45, 1],
  ["l4-90", 22, 90, 1],
  ["l40s-90", 15, 90, 1],
  ["a100-180", 15, 180, 1],
  ["h100-760", 60, 760, 2],
  ["rtx5000-84", 16, 84, 3],
];

export function soldFlavors(): Flavor[] {
  return SOLD.map(([name, cpu, memoryGi, gpus]) => ({ name, cpu, memoryGi, gpus }));
}

/** A size that is not among `flavors` is added to them, in a made-up family. */
export function flavorFor(flavors: Flavor[], { cpu, memoryGi, gpus = 0 }: PoolSpec): Flavor {
  const sold = flavors.find((flavor) => flavor.cpu === cpu && flavor.memoryGi === memoryGi && flavor.gpus === gpus);
  if (sold) return sold;
  const made = { name: `z${gpus}-${cpu}-${memoryGi}`, cpu, memoryGi, gpus };
  flavors.push(made);
  return made;
}

/** Made up, in the catalog's unit. */
export function microcentsPerHour({ cpu, memoryGi, gpus }: Flavor): number {
  return Math.round(cpu * 1_600_000 + memoryGi * 240_000 + gpus * 70_000_000);
}
