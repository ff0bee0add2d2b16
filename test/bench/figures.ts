/** Where `npm run bench` has put the built bundles. */
export const DIST = process.env.SPILLWAY_DIST!;

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function sum(values: number[]) {
  return values.reduce((total, value) => total + value, 0);
}

export function round(value: number, digits = 0) {
  return Number(value.toFixed(digits));
}

/** Takes each measurement after the last has ended. */
export async function repeat<Value>(times: number, measure: (index: number) => Promise<Value>) {
  const values: Value[] = [];
  for (let index = 0; index < times; index++) values.push(await measure(index));
  return values;
}
