export type Labels = Readonly<Record<string, string>>;

export interface Requirement {
  key: string;
  /** `In`, `NotIn`, `Exists` or `DoesNotExist`; for nodes also `Gt` and `Lt`. Anything else matches nothing. */
  operator: string;
  values: readonly string[];
}

/** All requirements must hold, so an empty list selects everything. Where it may be absent, absent selects nothing. */
export type Selector = readonly Requirement[];

/** One alternative of a required node affinity. A term with no requirement matches nothing. */
export interface NodeTerm {
  labels: Selector;
  fields: Selector;
}

export function selectorOf(labels: Labels): Selector {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
}

/** `constructor` is a valid label key, and every plain object inherits one. */
export function labelOf(labels: Labels, key: string): string | undefined {
  const value = labels[key];
  return typeof value === "string" ? value : undefined;
}
