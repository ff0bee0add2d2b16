import type { LabelSelector, LabelSelectorRequirement } from "kubernetes-types/meta/v1.d.ts";
import { ApiError, type KubeObject } from "./object.ts";

const LABEL_TERM = /^(!?)([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|\s(in|notin)\s*\((.*)\))?$/;
const FIELD_TERM = /^([\w.]+)(==?|!=)(.*)$/;

/** Kept apart from Spillway's own matching, so that a fault there cannot hide itself. Absent selects nothing. */
export function selects(selector: LabelSelector | undefined, { metadata }: KubeObject): boolean {
  if (!selector) return false;
  const labels = metadata?.labels ?? {};
  const holds = ({ key, operator, values = [] }: LabelSelectorRequirement): boolean => {
    const value = labels[key];
    const found = value !== undefined && (operator.endsWith("In") ? values.includes(value) : true);
    return found === (operator === "In" || operator === "Exists");
  };
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (selector.matchExpressions ?? []).every(holds)
  );
}

function parseTerms(text: string | null, grammar: RegExp): RegExpExecArray[] {
  return (text ? text.split(/,(?![^(]*\))/) : []).map((term) => {
    const match = grammar.exec(term.trim());
    if (!match) throw new ApiError(400, "BadRequest", `unable to parse requirement: ${term}`);
    return match;
  });
}

function fieldOf(object: KubeObject, path: readonly string[]): string {
  const value = path.reduce<unknown>((parent, name) => (parent as Record<string, unknown> | undefined)?.[name], object);
  return (value as string | boolean | undefined)?.toString() ?? "";
}

/** What a list or a watch asks for with `labelSelector` and `fieldSelector`. */
export function filterOf(query: URLSearchParams, namespace?: string): (object: KubeObject) => boolean {
  const matchExpressions = parseTerms(query.get("labelSelector"), LABEL_TERM).map(
    ([, not, key = "", sign, value = "", word, list]) => {
      if (!sign && !word) return { key, operator: not ? "DoesNotExist" : "Exists" };
      const values = list?.split(",").map((item) => item.trim()) ?? [value];
      return { key, operator: sign === "!=" || word === "notin" ? "NotIn" : "In", values };
    },
  );
  const fields = parseTerms(query.get("fieldSelector"), FIELD_TERM).map(([, path = "", sign, value]) => ({
    path: path.split("."),
    equal: sign !== "!=",
    value,
  }));
  return (object) =>
    (!namespace || object.metadata?.namespace === namespace) &&
    fields.every(({ path, equal, value }) => (fieldOf(object, path) === value) === equal) &&
    (matchExpressions.length === 0 || selects({ matchExpressions }, object));
}
