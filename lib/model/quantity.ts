/** Amounts by resource name: `cpu` in millicores, everything else in whole units, as kube-scheduler counts them. */
export type Resources = Readonly<Record<string, number>>;

export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

export const GPU_RESOURCES: readonly string[] = [
  "nvidia.com/gpu",
  "amd.com/gpu",
  "gpu.intel.com/xe",
  "habana.ai/gaudi",
  "microsoft.com/directx",
];

const QUANTITY = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,3})|([numkMGTPE]))?$/;
const POWERS_OF_TEN: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const LARGEST = 2n ** 63n - 1n;

/**
 * Reads a Kubernetes quantity in the unit that `resource` is counted in, rounded away from zero.
 * The arithmetic is exact, and so is the result up to 2^53 (8 PiB). Text that is no quantity gives undefined.
 */
export function parseQuantity(text: string, resource: string): number | undefined {
  const match = QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, whole = "", fraction = "", binary, exponent, decimal = ""] = match;
  const power = Number(exponent ?? POWERS_OF_TEN[decimal] ?? 0) - fraction.length + (resource === "cpu" ? 3 : 0);
  const doublings = binary ? 10 * ("KMGTPE".indexOf(binary.charAt(0)) + 1) : 0;
  const numerator = (BigInt(whole + fraction) << BigInt(doublings)) * 10n ** BigInt(Math.max(power, 0));
  const denominator = 10n ** BigInt(Math.max(-power, 0));
  const rounded = (numerator + denominator - 1n) / denominator;
  const size = rounded > LARGEST ? LARGEST : rounded;
  return Number(sign === "-" ? -size : size);
}

/** Writes an amount as a quantity that reads back the same. */
export function formatQuantity(amount: number, resource: string): string {
  if (resource === "cpu") return amount % 1000 === 0 ? `${amount / 1000}` : `${amount}m`;
  if (amount > 0 && amount % GIB === 0) return `${amount / GIB}Gi`;
  if (amount > 0 && amount % MIB === 0) return `${amount / MIB}Mi`;
  return `${amount}`;
}

export function gpuCount(resources: Resources): number {
  return GPU_RESOURCES.reduce((sum, name) => sum + (resources[name] ?? 0), 0);
}
