/** Such as "1 node" or "1,200 pods". */
export function counted(count: number, noun: string): string {
  return `${`${count}`.replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}
