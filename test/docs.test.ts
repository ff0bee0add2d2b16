import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { parseConfig } from "../lib/config/load.ts";
import { configSchema } from "../lib/config/schema.ts";
import { FAILURE_KINDS } from "../lib/model/pool.ts";
import * as reasons from "../lib/model/reasons.ts";

const ROOT = join(import.meta.dirname, "..");
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");
const schema: any = z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any" });
const SECTIONS = Object.keys(schema.properties).filter((key) => key !== "$schema");

/** A value that any `${NAME}` in an example can take. */
function valueOf(name: string) {
  if (/CA$|CERT/.test(name)) return "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  return "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
}

function keysUnder(node: any): string[] {
  if (typeof node !== "object" || node === null) return [];
  return [...Object.keys(node.properties ?? {}), ...Object.values(node).flatMap(keysUnder)];
}

describe.each(PAGES)("%s", (page) => {
  const text = read(page);

  test("has only valid configs as examples", () => {
    const blocks = [...text.matchAll(/^```yaml\n(.*?)^```/gms)].map(([, block = ""]) => block);
    for (const block of blocks.filter((one) => SECTIONS.includes(/^(\w+):/m.exec(one)?.[1] ?? ""))) {
      const env = Object.fromEntries([...block.matchAll(/\$\{(\w+)\}/g)].map(([, name = ""]) => [name, valueOf(name)]));
      expect(() => parseConfig(block, { file: page, env })).not.toThrow();
    }
  });

  test("links only to pages and headings that exist", () => {
    const links = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, file = "", anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      if (!existsSync(join(ROOT, target))) return true;
      const headings = anchor ? [...read(target).matchAll(/^#+ (.*)/gm)] : [];
      return (
        anchor &&
        !headings.some(
          ([, title = ""]) =>
            title
              .toLowerCase()
              .replace(/[^\w -]/g, "")
              .replaceAll(" ", "-") === anchor,
        )
      );
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test("the configuration page lists the schema's keys with their true defaults", () => {
  const rows = [...read("docs/configuration.md").matchAll(/^\| `(\w+(?:\[\])?\.\w+)` +\| (?:`(.*?)`)? *\|/gm)];
  const documented = Object.fromEntries(rows.map(([, key, value]) => [key, value]));
  const defaults: any = configSchema.parse({});
  const listed = (section: string, prefix: string, node = schema.properties[section]) =>
    Object.entries<any>(node.properties).map(([key, property]) => {
      // A duration's default is in the JSON Schema as it is written, and any other only as it is parsed.
      const value = property.default ?? defaults[section]?.[key];
      return [`${prefix}.${key}`, typeof value === "object" ? undefined : value?.toString()];
    });
  expect(documented).toEqual(
    Object.fromEntries([
      ...listed("cluster", "cluster").filter(([, value]) => value !== undefined),
      ...listed("pools", "pools[]", schema.properties.pools.items),
      ...["limits", "scaleUp", "scaleDown", "newPools"].flatMap((section) => listed(section, section)),
    ]),
  );
});

test("every key of the config is in the manual", () => {
  const words = new Set(
    PAGES.flatMap((page) => [...read(page).matchAll(/```.*?```|`.*?`/gs)].flatMap(([code]) => code.split(/\W+/))),
  );
  expect(keysUnder(schema).filter((key) => key !== "$schema" && !words.has(key))).toEqual([]);
});

test("every reason is explained", () => {
  const page = read("docs/reasons.md");
  expect(
    [...Object.values(reasons).flat(), ...FAILURE_KINDS].filter((reason) => !page.includes(`\`${reason}\``)),
  ).toEqual([]);
});
