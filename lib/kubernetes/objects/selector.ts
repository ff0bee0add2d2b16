import type { NodeSelector, NodeSelectorRequirement } from "kubernetes-types/core/v1.d.ts";
import type { LabelSelector } from "kubernetes-types/meta/v1.d.ts";
import { type NodeTerm, type Selector, selectorOf } from "../../model/selector.ts";
import { sorted } from "./fields.ts";

/** A null selector, which selects nothing, gives undefined. */
export function toSelector(selector: LabelSelector | null | undefined): Selector | undefined {
  if (!selector) return undefined;
  return [...selectorOf(sorted(selector.matchLabels)), ...toRequirements(selector.matchExpressions)];
}

export function toNodeTerms(selector: NodeSelector | undefined): NodeTerm[] | undefined {
  if (!selector) return undefined;
  return (selector.nodeSelectorTerms ?? []).map((term) => ({
    labels: toRequirements(term.matchExpressions),
    fields: toRequirements(term.matchFields),
  }));
}

function toRequirements(expressions: NodeSelectorRequirement[] | undefined): Selector {
  return (expressions ?? []).map(({ key, operator, values }) => ({ key, operator, values: values ?? [] }));
}
