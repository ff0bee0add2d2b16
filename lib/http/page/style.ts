/** The content security policy allows this sheet by its hash, and no other style. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f6f9; --card: #fff; --line: #e2e7ee; --text: #16202c; --dim: #5b6878;
  --good: #14744a; --info: #1262b5; --warn: #a55200; --bad: #c22a3a;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0c1118; --card: #141b25; --line: #253040; --text: #e6ecf3; --dim: #94a2b4;
    --good: #52d29a; --info: #6db4ff; --warn: #f4b44f; --bad: #ff8590;
  }
}
.good { --tone: var(--good) } .info { --tone: var(--info) } .plain { --tone: var(--dim) }
.warn, .spill { --tone: var(--warn) } .bad, .failure { --tone: var(--bad) }
.c0 { --hue: #2f86e8 } .c1 { --hue: #13b5a3 } .c2 { --hue: #9270f0 } .c3 { --hue: #e46fb2 }
.c4 { --hue: #86b52c } .c5 { --hue: #d9a441 } .c6 { --hue: #41c1ea } .rest { --hue: #8896a8 }

* { box-sizing: border-box; margin: 0; min-width: 0 }
body {
  max-width: 1200px; margin: auto; padding: 0 24px; background: var(--page); color: var(--text);
  font: 14px/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Inter, Roboto, Arial, sans-serif;
  font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
ul { padding: 0; list-style: none }
h2, b { font-weight: 600 }
h2 { font-size: 15px }
small { display: block; font-size: 13px; font-weight: 400 }
small, .dim, .empty { color: var(--dim) }
code { font: 12px ui-monospace, monospace; color: var(--text) }
time { white-space: nowrap }
a, button { color: inherit; font: inherit; text-decoration: none; cursor: pointer }
button { padding: 0; border: 0; background: none }

.top, h1, .brand, footer, .legend, .legend li { display: flex; align-items: center; gap: 10px }
.top { justify-content: space-between; flex-wrap: wrap; padding: 22px 0 }
h1 { font-size: 20px; font-weight: 650; letter-spacing: -.02em }
.brand { flex: none }
.cluster { padding-left: 12px; border-left: 1px solid var(--line); color: var(--dim); font-weight: 400 }
.pulse { padding: 5px 12px; border: 1px solid var(--line); border-radius: 99px; background: var(--card) }
.pulse::before {
  content: ""; display: inline-block; width: 8px; height: 8px; margin-right: 9px; border-radius: 50%;
  background: var(--tone); box-shadow: 0 0 0 3px color-mix(in srgb, var(--tone) 22%, transparent);
}
footer { justify-content: center; flex-wrap: wrap; gap: 8px 24px; padding: 24px 0; color: var(--dim) }
footer :is(a, button):hover { color: var(--text) }

main, .figures, .columns, .columns > div { display: grid; gap: 16px; align-content: start }
.figures { grid-template-columns: repeat(4, 1fr) }
.columns { grid-template-columns: 1fr 1fr }
.card { border: 1px solid var(--line); border-radius: 12px; background: var(--card); box-shadow: 0 1px 2px #0000000a }
.card > header, .line { display: flex; justify-content: space-between; align-items: baseline; gap: 12px }
.card > header { padding: 16px 20px 12px }
.line > :last-child { flex: none }
.figure { padding: 16px 20px }
.figure h2 { color: var(--dim); font-size: 13px; font-weight: 500 }
.figure b { font-size: 32px; line-height: 1.35; letter-spacing: -.03em }
.empty { padding: 0 20px 18px }
.notice, .badge { background: color-mix(in srgb, var(--tone) 12%, var(--card)) }
.notice { padding: 11px 16px; border: 1px solid color-mix(in srgb, var(--tone) 35%, var(--card)); border-radius: 10px }
.notice b, .badge { color: var(--tone) }
.badge { display: inline-block; padding: 1px 9px; border-radius: 99px; font-size: 12px; font-weight: 600 }
.swatch { display: inline-block; flex: none; width: 10px; height: 10px; border-radius: 3px; background: var(--hue) }

nav { display: flex; padding: 2px; border-radius: 8px; background: var(--page) }
nav a { padding: 3px 11px; border-radius: 6px; font-size: 13px }
nav [aria-current=true] { background: var(--card); color: var(--text); box-shadow: 0 0 0 1px var(--line) }
.chart { height: 280px; padding: 42px 32px 32px 56px }
.chart > svg { display: block; width: 100%; height: 100% }
.chart svg { overflow: visible }
.chart text { fill: var(--dim); font-size: 12px }
.grid { stroke: var(--line) }
.area { fill: var(--hue); fill-opacity: .36 }
.edge { fill: none; stroke: var(--hue); stroke-width: 2; vector-effect: non-scaling-stroke }
g:hover > .area { fill-opacity: .6 }
.mark line { stroke: var(--tone); stroke-dasharray: 3 4; opacity: .7 }
circle { fill: var(--tone); stroke: var(--card); stroke-width: 1.5 }
.glyph { fill: none; stroke: var(--card); stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round }
.legend { flex-wrap: wrap; gap: 4px 18px; padding: 6px 20px 16px; color: var(--dim); font-size: 13px }
.legend li { gap: 6px }
.legend .failure { margin-left: auto }
.legend svg { width: 18px; height: 18px }

table { width: 100%; border-collapse: collapse }
th, td { padding: 11px 20px; border-top: 1px solid var(--line); text-align: left; font-weight: 400 }
thead th { padding-block: 7px; color: var(--dim); font-size: 12px; white-space: nowrap }
tbody th { width: 26%; font-weight: 600 }
tbody th .swatch { margin-right: 8px }
tbody th small { padding-left: 18px }
.number { text-align: right; white-space: nowrap }
.size { width: 18% }
.state { width: 36% }
.badge:first-child, dd code:first-child { margin-right: 4px }
.meter { display: block; width: 100%; height: 6px; margin-top: 4px; border-radius: 3px; background: var(--line); fill: var(--hue) }
.ordered { opacity: .35 }
.rows li, .foreign { padding: 11px 20px; border-top: 1px solid var(--line) }
.rows small { margin-top: 2px }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 3px 14px; margin-top: 6px; font-size: 13px }
dd { color: var(--dim) }

.gate { min-height: 90vh; place-content: center }
.gate form { display: grid; gap: 12px; width: min(380px, 88vw); padding: 28px }
.gate h1 { margin-bottom: 8px }
input, .primary { padding: 10px 12px; border-radius: 8px; font: inherit; font-size: 16px }
input { border: 1px solid var(--dim); background: var(--page); color: inherit }
.primary { background: #1673d1; color: #fff; font-weight: 600 }

@media (max-width: 860px) {
  body { padding: 0 12px }
  main, .figures, .columns, .columns > div { gap: 12px }
  .figures { grid-template-columns: 1fr 1fr }
  .columns { grid-template-columns: 1fr }
  .top { padding: 16px 0; gap: 8px }
  h1 { font-size: 17px; gap: 8px }
  .cluster { padding-left: 8px }
  .pulse { padding: 4px 10px; font-size: 12px }
  .figure, .foreign, .rows li, .card > header, .legend, .empty { padding-inline: 14px }
  .figure b { font-size: 26px }
  .chart { height: 240px; padding-inline: 48px 24px }
  .legend .failure { margin-left: 0 }
  thead { display: none }
  table, tbody { display: block }
  tr { display: grid; grid-template-columns: 2fr 1fr 1fr; gap: 8px 14px; padding: 12px 14px; border-top: 1px solid var(--line) }
  tbody :is(th, td, .size, .state) { width: auto; padding: 0; border: 0 }
  tbody th, .state { grid-column: 1 / -1 }
  [data-label]::before { content: attr(data-label); display: block; color: var(--dim); font-size: 12px }
}
`;
