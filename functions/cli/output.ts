import Table from "cli-table3";
import { type Colors, colorsFor, harmless } from "../node/log.ts";
import type { Shell } from "./shell.ts";

export type Tone = "green" | "yellow" | "red" | "dim" | "bold";
/** Text is only ever coloured here, after it has been made harmless. */
export type Cell = string | number | undefined | { text: string; tone: Tone };

const NO_BORDERS = Object.fromEntries(
  ["top", "bottom", "left", "right", "mid"]
    .flatMap((side) => [side, `${side}-mid`, `${side}-left`, `${side}-right`])
    .map((part) => [part, ""]),
);

/** A command's answer in words and tables. */
export class Page {
  readonly #blocks: string[] = [];
  readonly #colors: Colors;

  constructor(colors: Colors) {
    this.#colors = colors;
  }

  paragraph(...lines: Cell[]): void {
    this.#blocks.push(lines.flatMap((line) => (line ? this.#paint(line) : [])).join("\n"));
  }

  /** Left out when it has no rows. */
  table(headings: string[], rows: Cell[][]): void {
    if (rows.length === 0) return;
    const table = new Table({
      chars: { ...NO_BORDERS, middle: "  " },
      style: { head: [], border: [], "padding-left": 0, "padding-right": 0, compact: true },
    });
    const head = headings.map((text): Cell => ({ text: text.toUpperCase(), tone: "bold" }));
    table.push(...[head, ...rows].map((row) => row.map((cell) => this.#paint(cell))));
    this.#blocks.push(table.toString().replace(/ +$/gm, ""));
  }

  toString(): string {
    return this.#blocks.join("\n\n");
  }

  #paint(cell: Cell): string {
    return typeof cell === "object" ? this.#colors[cell.tone](harmless(cell.text)) : harmless(`${cell ?? "-"}`);
  }
}

/** Prints `data` as JSON if that was asked for, and otherwise what `describe` makes of it. */
export function print(shell: Shell, json: boolean | undefined, data: unknown, describe: (page: Page) => void): void {
  if (json) {
    shell.stdout.write(`${JSON.stringify(data, undefined, 2).replace(/[^\n]+/g, harmless)}\n`);
    return;
  }
  const page = new Page(colorsFor(shell.stdout, shell.env));
  describe(page);
  shell.stdout.write(`${page.toString()}\n`);
}

/** A remark beside the answer, kept out of standard output. */
export function note({ stderr }: Shell, text: string): void {
  stderr.write(`${stderr.isTTY ? ERASE_LINE : ""}${harmless(text)}\n`);
}

const ERASE_LINE = "\r\u001b[K";

/** Keeps one line on a terminal up to date while `work` runs, and then erases it. */
export async function withProgress<Value>(
  { stderr }: Shell,
  work: (show: (text: string) => void) => Promise<Value>,
): Promise<Value> {
  let shown = "";
  const show = (text: string): void => {
    if (stderr.isTTY && text !== shown) stderr.write(`${ERASE_LINE}${harmless((shown = text))}`);
  };
  try {
    return await work(show);
  } finally {
    show("");
  }
}

/** The first few names, and how many more there are. */
export function some(names: readonly string[], total = names.length, shown = 2): string {
  const first = names.slice(0, shown);
  return `${first.join(", ")}${total > first.length ? ` and ${total - first.length} more` : ""}`;
}
