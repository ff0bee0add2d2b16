import { html } from "hono/html";
import type { PoolStatus, Report } from "../../model/status.ts";
import { counted } from "../../model/words.ts";
import { foreignPools, hourlyCost, ownPools } from "../overview.ts";
import type { Html } from "./frame.ts";
import { badge, card, money, when, whole } from "./parts.ts";
import type { Band } from "./series.ts";

export function poolsCard(report: Report, bands: Band[], nowMs: number): Html {
  // A pool that could be created is worth a row only when creating it failed.
  const pools = [...ownPools(report), ...report.pools.filter(({ origin, backoff }) => origin === "offered" && backoff)];
  const foreign = foreignPools(report).map(({ name }) => name);
  const rest =
    foreign.length > 0 && html`<p class="foreign dim">${badge("not-ours", "plain")} ${foreign.join(", ")}</p>`;
  if (pools.length === 0)
    return card(
      "Pools",
      html`<p class="empty">No pool is ours to scale. Run <code>spillway doctor</code>.</p>
        ${rest}`,
    );
  const colourOf = ({ id }: PoolStatus): string => bands.find(({ poolIds }) => poolIds.includes(id))?.colour ?? "rest";
  return card(
    "Pools",
    html`<table>
        <thead>
          <tr>
            <th>Pool</th>
            <th>Ready of target</th>
            <th class="number">Bounds</th>
            <th class="number">Per hour</th>
            <th>State</th>
          </tr>
        </thead>
        <tbody>
          ${pools.map((pool) => poolRow(pool, colourOf(pool), nowMs))}
        </tbody>
      </table>
      ${rest}`,
    counted(pools.length, "pool"),
  );
}

function poolRow(pool: PoolStatus, colour: string, nowMs: number): Html {
  const width = (size: number): string =>
    `${((100 * size) / Math.max(pool.max, pool.target, pool.ready, 1)).toFixed(1)}%`;
  return html`<tr>
    <th scope="row" title="${pool.id}">
      <i class="swatch ${colour}"></i>${pool.name}
      <small>${pool.kind} · priority ${pool.priority}${pool.origin === "created" && " · created"}</small>
    </th>
    <td class="size" data-label="Ready of target">
      <b>${whole(pool.ready)}</b> <span class="dim">of ${whole(pool.target)}</span>
      <svg class="meter ${colour}" aria-hidden="true">
        <title>The full bar is the pool's maximum</title>
        <rect class="ordered" width="${width(pool.target)}" height="100%" />
        <rect width="${width(pool.ready)}" height="100%" />
      </svg>
    </td>
    <td class="number" data-label="Bounds">${whole(pool.min)}–${whole(pool.max)}</td>
    <td class="number" data-label="Per hour">
      ${money(hourlyCost(pool))}<small>${money(pool.pricePerHour)} each</small>
    </td>
    <td class="state">${poolState(pool, nowMs)}</td>
  </tr>`;
}

function poolState({ barred, backoff, unfilled, target, max }: PoolStatus, nowMs: number): Html {
  if (barred) return html`${badge(barred.reason, "warn")}<small>${barred.detail}</small>`;
  if (backoff && backoff.untilMs > nowMs) {
    return html`${badge("backoff", "bad")} ${backoff.kind}, next try ${when(backoff.untilMs, nowMs)}<small
        >${backoff.message}</small
      >`;
  }
  if (unfilled > 0) return html`${badge("growing", "info")} ${counted(unfilled, "node")} to come`;
  return target >= max ? badge("at-maximum", "warn") : badge("steady", "good");
}
