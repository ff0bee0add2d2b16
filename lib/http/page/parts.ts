import { html } from "hono/html";
import { formatDuration, HOUR_MS, MINUTE_MS } from "../../model/duration.ts";
import type { Html } from "./frame.ts";

export type Tone = "good" | "info" | "warn" | "bad" | "plain";

const WHOLE = new Intl.NumberFormat("en");
const MONEY = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

export function whole(amount: number): string {
  return WHOLE.format(amount);
}

/** Prices carry no currency: they are in whichever the config uses. */
export function money(amount: number): string {
  return MONEY.format(amount);
}

/** Seconds matter only in a short time. */
export function span(ms: number): string {
  const stepMs = ms < 10 * MINUTE_MS ? 1 : ms < 10 * HOUR_MS ? MINUTE_MS : HOUR_MS;
  return formatDuration(Math.round(ms / stepMs) * stepMs);
}

/** Relative, because the server does not know the reader's time zone. */
export function when(atMs: number, nowMs: number): Html {
  const exact = new Date(atMs).toISOString();
  const text = atMs > nowMs + 500 ? `in ${span(atMs - nowMs)}` : `${span(nowMs - atMs)} ago`;
  return html`<time datetime="${exact}" title="${exact}">${text}</time>`;
}

export function badge(text: string, tone: Tone): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function card(title: string, body: Html, aside: Html | string = ""): Html {
  return html`<section class="card" aria-label="${title}">
    <header>
      <h2>${title}</h2>
      <div class="dim">${aside}</div>
    </header>
    ${body}
  </section>`;
}

/** The first `most` items, and how many were left out. */
export function rows<Item>(items: readonly Item[], most: number, empty: string, row: (item: Item) => Html): Html {
  if (items.length === 0) return html`<p class="empty">${empty}</p>`;
  return html`<ul class="rows">
    ${items.slice(0, most).map((item) => html`<li>${row(item)}</li>`)}
    ${items.length > most && html`<li class="dim">and ${whole(items.length - most)} more</li>`}
  </ul>`;
}
