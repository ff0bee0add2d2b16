import type { Site } from "../cloud.ts";
import { type Flavor, soldFlavors } from "./flavors.ts";
import type { Settings } from "./options.ts";
import type { OvhPool } from "./pool.ts";

export interface Usage {
  instances: number;
  cores: number;
  ramMb: number;
}

/** What a cluster's pools share. */
export class Project {
  readonly site: Site;
  readonly settings: Settings;
  readonly flavors = soldFlavors();
  readonly pools: OvhPool[] = [];
  /** The quota that the API reports. A pool's own `behaviour.quota` binds too, but no hint shows it. */
  readonly quota: Usage = { instances: Infinity, cores: Infinity, ramMb: Infinity };

  constructor(site: Site, settings: Settings) {
    this.site = site;
    this.settings = settings;
  }

  get zones(): string[] {
    const { region } = this.settings;
    return region.includes("-") ? ["a", "b", "c"].map((letter) => `${region.toLowerCase()}-${letter}`) : [];
  }

  usage(): Usage {
    const used = { instances: 0, cores: 0, ramMb: 0 };
    for (const pool of this.pools) {
      const live = pool.liveCount;
      used.instances += live;
      used.cores += live * pool.flavor.cpu;
      used.ramMb += live * pool.flavor.memoryGi * 1000;
    }
    return used;
  }

  /** How many more machines of a flavor fit in the quota, and the id of the error past that. */
  room(flavor: Flavor): { count: number; error: string } {
    const { quota } = this;
    const used = this.usage();
    return [
      { count: quota.instances - used.instances, error: "InsufficientInstancesQuota" },
      { count: Math.floor((quota.cores - used.cores) / flavor.cpu), error: "InsufficientVCPUsQuota" },
      { count: Math.floor((quota.ramMb - used.ramMb) / (flavor.memoryGi * 1000)), error: "InsufficientRAMQuota" },
    ].reduce((least, other) => (other.count < least.count ? other : least));
  }
}
