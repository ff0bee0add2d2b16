import { html } from "hono/html";
import { formatDuration, MINUTE_MS, SECOND_MS } from "../../model/duration.ts";
import type { JournalEntry, Status } from "../../model/status.ts";
import type { Html } from "./frame.ts";
import { span, whole } from "./parts.ts";
import { type Band, type Step, stepsOf } from "./series.ts";

const TICKS_MS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600].map(
  (seconds) => seconds * SECOND_MS,
);

/** A failure and its spill are seconds apart, so each has its own lane above the plot. */
const MARKS = {
  failure: { y: -34, path: "M-3-3l6 6M3-3l-6 6" },
  spill: { y: -14, path: "M0-4v7M-3.5 0L0 3.5 3.5 0" },
};

interface Plot {
  status: Status;
  bands: Band[];
  journal: JournalEntry[];
  rangeMs: number;
  nowMs: number;
}

/** From a time or a size to a percentage of the plot. Percentages let it fill any width without stretching its text. */
type Scale = (value: number) => number;

export function chart({ status, bands, journal, rangeMs, nowMs }: Plot): Html {
  const spanMs = Math.min(rangeMs, Math.max(nowMs - (status.history[0]?.atMs ?? nowMs), MINUTE_MS));
  const fromMs = nowMs - spanMs;
  const steps = stepsOf(status, bands, fromMs);
  const peak = steps.reduce((most, { tops }) => Math.max(most, tops.at(-1) ?? 0), 0);
  const levels = levelsFor(peak);
  const x: Scale = (atMs) => round((100 * Math.min(atMs - fromMs, spanMs)) / spanMs);
  const y: Scale = (size) => round(100 - (100 * size) / (levels.at(-1) ?? 1));
  const tickMs = TICKS_MS.find((ms) => spanMs / ms <= 5) ?? spanMs;
  const ticks = Array.from({ length: Math.floor(spanMs / tickMs) + 1 }, (_, index) => index * tickMs);
  return html`<div class="chart">
      <svg role="img" aria-label="Target size of each pool over the last ${span(spanMs)}; at most ${peak} nodes">
        ${levels.map(
          (level) =>
            html`<line class="grid" x2="100%" y1="${y(level)}%" y2="${y(level)}%" />
              <text x="-10" y="${y(level)}%" dy="4" text-anchor="end">${whole(level)}</text>`,
        )}
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          ${bands.map((band, index) => area(band, index, steps, x, y))}
        </svg>
        ${ticks.map(
          (agoMs) =>
            html`<text x="${x(nowMs - agoMs)}%" y="100%" dy="22" text-anchor="middle"
              >${agoMs ? `−${formatDuration(agoMs)}` : "now"}</text
            >`,
        )}
        ${journal.filter(({ atMs }) => atMs >= fromMs).map((entry) => mark(entry, x))}
      </svg>
    </div>
    <ul class="legend">
      ${bands.map(({ colour, label }) => html`<li><i class="swatch ${colour}"></i>${label}</li>`)}
      ${(["failure", "spill"] as const).map(
        (kind) =>
          html`<li class="${kind}"><svg viewBox="-9 -9 18 18" aria-hidden="true">${symbol(kind)}</svg>${kind}</li>`,
      )}
    </ul>`;
}

function round(percent: number): number {
  return Math.round(percent * 100) / 100;
}

/** Round numbers from 0 to just above `peak`. */
function levelsFor(peak: number): number[] {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak / 5, 1)));
  const step = [1, 2, 5].map((factor) => factor * power).find((size) => peak / size < 5) ?? 10 * power;
  return Array.from({ length: Math.floor(peak / step) + 2 }, (_, index) => index * step);
}

/** One rectangle for each stretch in which the band's edges stay the same, with a line along its top. */
function area({ colour, label }: Band, index: number, all: Step[], x: Scale, y: Scale): Html {
  const edges = all.map(({ atMs, tops }) => ({
    left: x(atMs),
    low: y(tops[index - 1] ?? 0),
    high: y(tops[index] ?? 0),
  }));
  const stretches = edges
    .filter(({ low, high }, at) => low !== edges[at - 1]?.low || high !== edges[at - 1]?.high)
    .map((stretch, at, kept) => ({ ...stretch, right: kept[at + 1]?.left ?? 100 }))
    .filter(({ left, right, low, high }) => left < right && high < low);
  const fill = stretches.map(({ left, right, low, high }) => `M${left} ${low}V${high}H${right}V${low}z`).join("");
  const line = stretches.map(({ left, right, high }) => `M${left} ${high}H${right}`).join("");
  return html`<g class="${colour}"
    ><title>${label}</title><path class="area" d="${fill}" /><path class="edge" d="${line}"
  /></g>`;
}

function symbol(kind: keyof typeof MARKS): Html {
  return html`<circle r="8" /><path class="glyph" d="${MARKS[kind].path}" />`;
}

function mark({ kind, atMs, pool, detail }: JournalEntry, x: Scale): Html | undefined {
  if (kind !== "failure" && kind !== "spill") return undefined;
  return html`<g class="mark ${kind}">
    <title>${kind} in ${pool}: ${detail}</title>
    <line x1="${x(atMs)}%" x2="${x(atMs)}%" y2="100%" />
    <svg x="${x(atMs)}%" y="${MARKS[kind].y}">${symbol(kind)}</svg>
  </g>`;
}
