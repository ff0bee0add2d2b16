import type { DisruptionBudget, Pod } from "../../model/pod.ts";
import type { Labels } from "../../model/selector.ts";
import { entry } from "../../scheduling/maps.ts";
import { matchesSelector } from "../../scheduling/selectors.ts";

/** Finds the disruption budgets that cover a pod, without trying every one in its namespace. */
export class BudgetIndex {
  /** Under their namespace and one label that they require, or else under their namespace alone. */
  readonly #filed = new Map<string, DisruptionBudget[]>();
  /** Like pods share one labels object, so each is matched once. */
  readonly #matched = new Map<Labels, Map<string, DisruptionBudget[]>>();

  constructor(budgets: readonly DisruptionBudget[]) {
    for (const budget of budgets) {
      const required = budget.selector?.find(({ operator }) => operator === "In");
      const labels = required ? required.values.map((value) => `${required.key}=${value}`) : [""];
      for (const label of new Set(labels)) entry(this.#filed, `${budget.namespace} ${label}`, () => []).push(budget);
    }
  }

  of({ labels, shape }: Pod): DisruptionBudget[] {
    const known = entry(this.#matched, labels, () => new Map());
    return entry(known, shape.namespace, (namespace) =>
      ["", ...Object.entries(labels).map(([key, value]) => `${key}=${value}`)]
        .flatMap((label) => this.#filed.get(`${namespace} ${label}`) ?? [])
        .filter(({ selector }) => matchesSelector(selector, labels)),
    );
  }
}
