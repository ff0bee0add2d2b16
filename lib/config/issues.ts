import { distance } from "fastest-levenshtein";
import * as z from "zod";
import { formatPath, type KeyPath } from "./error.ts";

type Issue = z.core.$ZodIssue;
type JsonSchema = z.core.JSONSchema.JSONSchema;

const EXPECTED: Record<string, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  array: 'a list, with "- " before each item',
  object: 'a section of "key: value" lines',
  record: 'a section of "key: value" lines',
};

/** What may be written, as opposed to what it is parsed into. */
export function inputJsonSchema(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, { io: "input", target: "draft-7", unrepresentable: "any" });
}

/** The one issue to fix first, in words that quote no value. The issues must carry their `input`. */
export function explainIssues(
  issues: readonly Issue[],
  schema: z.ZodType,
  data: unknown,
): { path: KeyPath; problem: string } {
  const all = issues.flatMap(likeliestBranch);
  // A misspelt key is also the cause of the missing one.
  const unknown = all.find((issue) => issue.code === "unrecognized_keys");
  if (unknown) {
    const [key = ""] = unknown.keys;
    return { path: [...unknown.path, key], problem: adviseOnKey(key, unknown.path, inputJsonSchema(schema), data) };
  }
  const [first] = all;
  return { path: first?.path ?? [], problem: first ? describe(first) : "it is not valid" };
}

/** Of a union's alternatives, the one whose type matched says most. */
function likeliestBranch(issue: Issue): Issue[] {
  if (issue.code !== "invalid_union") return [issue];
  const [branch] = issue.errors
    .filter((issues) => issues.some(({ path, code }) => path.length > 0 || code === "unrecognized_keys"))
    .toSorted((one, other) => one.length - other.length);
  if (!branch) return [issue];
  return branch.flatMap((inner) => likeliestBranch({ ...inner, path: [...issue.path, ...inner.path] }));
}

function describe(issue: Issue): string {
  if (issue.code === "invalid_value") return `expected one of ${issue.values.map(String).filter(Boolean).join(", ")}`;
  if (issue.code === "invalid_union" && "options" in issue && Array.isArray(issue.options)) {
    return `expected one of ${issue.options.filter(Boolean).join(", ")}`;
  }
  if (issue.input === undefined && (issue.code === "invalid_type" || issue.code === "invalid_union")) {
    return "it has no value, and needs one; add it";
  }
  if (issue.code !== "invalid_type" || !issue.message.startsWith("Invalid input")) return issue.message;
  const needsQuotes = issue.expected === "string" && typeof issue.input !== "object";
  return `expected ${EXPECTED[issue.expected] ?? issue.expected}${needsQuotes ? "; put the value in quotes" : ""}`;
}

function adviseOnKey(key: string, path: KeyPath, root: JsonSchema, data: unknown): string {
  const known = [...new Set(schemasAt([root], path, data).flatMap(({ properties = {} }) => Object.keys(properties)))];
  const gap = (name: string): number => distance(name.toLowerCase(), key.toLowerCase().replace(/[-_]/g, ""));
  const [nearest] = known.toSorted((one, other) => gap(one) - gap(other));
  if (nearest && gap(nearest) <= Math.max(1, nearest.length / 3)) return `unknown key; did you mean "${nearest}"?`;
  const home = homesOf(key, root, []).find((other) => formatPath(other) !== formatPath(path));
  if (home) return `unknown key here; move it ${home.length > 0 ? `under ${formatPath(home)}` : "to the top level"}`;
  const part = known.find((name) => key.toLowerCase().includes(name.toLowerCase()));
  return `unknown key; ${part ? `did you mean "${part}"?` : `remove it, or use one of ${known.join(", ")}`}`;
}

function alternatives(schema: unknown): JsonSchema[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { anyOf = [], oneOf = [], allOf = [] } = schema as JsonSchema;
  return [schema as JsonSchema, ...[...anyOf, ...oneOf, ...allOf].flatMap(alternatives)];
}

function schemasAt(schemas: unknown[], [step, ...rest]: KeyPath, data: unknown): JsonSchema[] {
  const values = Object(data) as Record<PropertyKey, unknown>;
  const fitting = schemas
    .flatMap(alternatives)
    .filter(({ properties = {} }) =>
      Object.entries(properties).every(
        ([name, rule]) => typeof rule !== "object" || rule.const === undefined || rule.const === values[name],
      ),
    );
  if (step === undefined) return fitting;
  const children = fitting.map(
    (schema) => schema.properties?.[String(step)] ?? schema.items ?? schema.additionalProperties,
  );
  return schemasAt(children, rest, values[step]);
}

/** The sections that do take this key, shallowest first, since wrong indentation is the usual cause. */
function homesOf(key: string, schema: unknown, path: KeyPath): KeyPath[] {
  return alternatives(schema)
    .flatMap(({ properties = {}, items }) => [
      ...(Object.hasOwn(properties, key) ? [path] : []),
      ...Object.entries(properties).flatMap(([name, child]) => homesOf(key, child, [...path, name])),
      ...homesOf(key, items, [...path, 0]),
    ])
    .toSorted((one, other) => one.length - other.length);
}
