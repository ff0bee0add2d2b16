import type { Status } from "../../model/status.ts";
import { foreignPools } from "../overview.ts";

/** The style sheet has this many colours, and a grey for the pools that share the last band. */
const COLOURS = 7;

export interface Band {
  label: string;
  /** A class in the style sheet. */
  colour: string;
  poolIds: string[];
}

export interface Step {
  atMs: number;
  /** For each band, its size added to that of the bands below. */
  tops: number[];
}

/** The largest pools get a band of their own. They stack in the order of first use, so a spill lands on top. */
export function bandsOf({ history, report }: Status): Band[] {
  const peaks = new Map<string, number>();
  for (const [id, target] of history.flatMap(({ targets }) => Object.entries(targets))) {
    if (target > (peaks.get(id) ?? 0)) peaks.set(id, target);
  }
  for (const { id } of foreignPools(report)) peaks.delete(id);
  const largest = new Set(
    [...peaks]
      .sort((a, b) => b[1] - a[1])
      .slice(0, COLOURS)
      .map(([id]) => id),
  );
  const ids = [...peaks.keys()];
  const bands = ids
    .filter((id) => largest.has(id))
    .map((id, index) => ({
      label: report.pools.find((pool) => pool.id === id)?.name ?? id,
      colour: `c${index}`,
      poolIds: [id],
    }));
  const others = ids.filter((id) => !largest.has(id));
  return others.length > 0 ? [...bands, { label: `${others.length} more`, colour: "rest", poolIds: others }] : bands;
}

/** The sizes from `fromMs` on. A saved sample holds only what changed, so earlier ones are carried forward. */
export function stepsOf({ history }: Status, bands: Band[], fromMs: number): Step[] {
  const sizes = new Map<string, number>();
  const steps = history.map(({ atMs, targets }) => {
    for (const [id, target] of Object.entries(targets)) sizes.set(id, target);
    let top = 0;
    const tops = bands.map(({ poolIds }) => (top += poolIds.reduce((sum, id) => sum + (sizes.get(id) ?? 0), 0)));
    return { atMs: Math.max(atMs, fromMs), tops };
  });
  return steps.slice(
    Math.max(
      0,
      steps.findLastIndex(({ atMs }) => atMs === fromMs),
    ),
  );
}
