import { type Labels, labelOf, type NodeTerm, type Requirement, type Selector } from "../model/selector.ts";

const LARGEST_INTEGER = 2n ** 63n - 1n;

/** An absent selector selects nothing, and an empty one everything. */
export function matchesSelector(selector: Selector | undefined, labels: Labels): boolean {
  if (!selector) return false;
  for (const requirement of selector) {
    if (!holds(requirement, labelOf(labels, requirement.key))) return false;
  }
  return true;
}

/** Without `nodeName`, fields are not looked at, which is how a volume's node affinity is checked. */
export function matchesNodeTerms(terms: readonly NodeTerm[], labels: Labels, nodeName?: string): boolean {
  for (const term of terms) {
    if (term.labels.length + term.fields.length === 0 || !matchesSelector(term.labels, labels)) continue;
    if (nodeName === undefined || matchesFields(term.fields, nodeName)) return true;
  }
  return false;
}

function matchesFields(fields: Selector, nodeName: string): boolean {
  for (const { key, operator, values } of fields) {
    if (values.length !== 1) return false;
    const isEqual = values[0] === (key === "metadata.name" ? nodeName : "");
    if (operator !== (isEqual ? "In" : "NotIn")) return false;
  }
  return true;
}

/** A requirement with the wrong number of values is malformed, and never holds. */
function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return values.length > 0 && (value === undefined || !values.includes(value));
    case "Exists":
      return values.length === 0 && value !== undefined;
    case "DoesNotExist":
      return values.length === 0 && value === undefined;
    case "Gt":
      return values.length === 1 && isAbove(value, values[0]);
    case "Lt":
      return values.length === 1 && isAbove(values[0], value);
    default:
      return false;
  }
}

function isAbove(larger = "", smaller = ""): boolean {
  if (!/^\d+$/.test(larger) || !/^\d+$/.test(smaller)) return false;
  return BigInt(larger) > BigInt(smaller) && BigInt(larger) <= LARGEST_INTEGER;
}
