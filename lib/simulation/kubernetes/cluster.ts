import type { Clock } from "../../platform/platform.ts";
import { KubernetesApi } from "./api.ts";
import { runBudgets, runDaemonSets, runReplicaSets } from "./controllers.ts";
import { Kubelets } from "./kubelets.ts";
import { Models } from "./models.ts";
import { runScheduler } from "./scheduler.ts";

/** An API server with a scheduler, kubelets and the controllers of ReplicaSets, DaemonSets and disruption budgets. */
export class SimulatedCluster extends KubernetesApi {
  readonly models = new Models(this);
  readonly kubelets = new Kubelets(this);

  constructor(clock: Clock) {
    super(clock);
    runScheduler(this, this.models);
    runReplicaSets(this);
    runDaemonSets(this, this.models);
    runBudgets(this);
  }
}
