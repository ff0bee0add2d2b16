import type { OvhPool } from "../../../lib/simulation/ovhcloud/pool.ts";
import type { OvhCloudOptions } from "../../../lib/simulation/ovhcloud/cloud.ts";
import type { PoolOptions } from "../../../lib/simulation/stage.ts";
import { World, type WorldOptions } from "../../../lib/simulation/world.ts";

/** A world whose pools are OVHcloud's. Unless told otherwise a node has 4 CPUs, and so takes one pod of 3. */
export class OvhWorld extends World {
  constructor(ovhcloud: OvhCloudOptions = {}, options: WorldOptions = {}) {
    super({ ...options, switches: { ovhcloud } });
  }

  override addPool(name: string, options: PoolOptions = {}) {
    return super.addPool(name, { kind: "ovhcloud", ...options }) as OvhPool;
  }

  poolStatus(name: string) {
    return this.status?.report.pools.find((pool) => pool.name === name);
  }
}
