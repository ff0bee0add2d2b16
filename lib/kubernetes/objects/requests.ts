import type { Container, PodSpec, PodStatus, ResourceRequirements } from "kubernetes-types/core/v1.d.ts";
import type { Resources } from "../../model/quantity.ts";
import { type Quantities, toAmount } from "./fields.ts";

/** Pod-level resources are newer than the types that we use. */
type Spec = PodSpec & { resources?: ResourceRequirements };
type Status = PodStatus & { resources?: ResourceRequirements; allocatedResources?: Quantities };

/** Thousandths of every resource. The scheduler rounds up only the pod's total, and `0.1Gi` is no whole number. */
type Amounts = Map<string, number>;

export function isSidecar(initContainer: Container): boolean {
  return initContainer.restartPolicy === "Always";
}

/** Works out what the scheduler books for a pod. It remembers quantities, as a cluster has few distinct ones. */
export class RequestReader {
  readonly #thousandths = new Map<string | number, number>();

  /** Give `status` only for a pod on a node, where a resize in progress may hold more than the spec asks. */
  read(spec: Spec, status?: Status): Resources {
    const total = this.#ofContainers(spec, status);
    if (spec.resources) this.#applyPodLevel(total, spec.resources, status);
    add(total, this.#amounts(spec.overhead));
    const requests: Record<string, number> = {};
    for (const name of [...total.keys()].sort()) {
      const amount = total.get(name) ?? 0;
      if (amount > 0) requests[name] = name === "cpu" ? amount : Math.ceil(amount / 1000);
    }
    return requests;
  }

  #ofContainers(spec: Spec, status: Status | undefined): Amounts {
    const running: Amounts = new Map();
    const startUp: Amounts = new Map();
    for (const container of spec.initContainers ?? []) {
      // Only the sidecars declared before an init container run beside it.
      if (isSidecar(container)) add(running, this.#ofContainer(container, status, "initContainerStatuses"));
      else raise(startUp, add(this.#asked(container.resources), running));
    }
    for (const container of spec.containers ?? []) {
      add(running, this.#ofContainer(container, status, "containerStatuses"));
    }
    return raise(running, startUp);
  }

  #ofContainer(
    container: Container,
    status: Status | undefined,
    list: "containerStatuses" | "initContainerStatuses",
  ): Amounts {
    const held = status?.[list]?.find(({ name }) => name === container.name);
    return this.#whileResizing(this.#asked(container.resources), held, status);
  }

  #applyPodLevel(total: Amounts, { requests, limits }: ResourceRequirements, status: Status | undefined): void {
    const asked = this.#amounts(requests);
    // The API server's default: a pod-level limit stands in for a request that no container makes either.
    for (const [name, limit] of this.#amounts(limits)) {
      if (!asked.has(name) && (!total.has(name) || name.startsWith("hugepages-"))) asked.set(name, limit);
    }
    for (const [name, amount] of this.#whileResizing(asked, status, status)) {
      if (name === "cpu" || name === "memory" || name.startsWith("hugepages-")) total.set(name, amount);
    }
  }

  #whileResizing(
    asked: Amounts,
    held: Pick<Status, "resources" | "allocatedResources"> | undefined,
    status: Status | undefined,
  ): Amounts {
    if (!held?.resources) return asked;
    const amounts = raise(this.#amounts(held.resources.requests), this.#amounts(held.allocatedResources));
    const refused = status?.conditions?.some((it) => it.type === "PodResizePending" && it.reason === "Infeasible");
    return refused ? amounts : raise(amounts, asked);
  }

  /** A limit stands in for a missing request. Pods arrive that way; templates do not. */
  #asked(resources: ResourceRequirements | undefined): Amounts {
    return this.#amounts(resources?.requests, this.#amounts(resources?.limits));
  }

  #amounts(quantities: Quantities | undefined, amounts: Amounts = new Map()): Amounts {
    for (const name in quantities) {
      const quantity = quantities[name] ?? 0;
      let amount = this.#thousandths.get(quantity);
      if (amount === undefined) this.#thousandths.set(quantity, (amount = toAmount(quantity, "cpu")));
      amounts.set(name, amount);
    }
    return amounts;
  }
}

function add(total: Amounts, more: Amounts): Amounts {
  for (const [name, amount] of more) total.set(name, (total.get(name) ?? 0) + amount);
  return total;
}

function raise(peak: Amounts, other: Amounts): Amounts {
  for (const [name, amount] of other) peak.set(name, Math.max(peak.get(name) ?? 0, amount));
  return peak;
}
