import { DISK_GB, type Flavor, microcentsPerHour } from "./flavors.ts";
import { CLUSTER_ID, PROJECT_ID } from "./options.ts";
import type { OvhMachine, OvhPool } from "./pool.ts";
import type { Project } from "./project.ts";
import { dateOf } from "./wire.ts";

const VERSION = "1.34";
const FOUNDED = "2026-01-05T09:00:00Z";

export function poolView(pool: OvhPool): object {
  const { machines, target, options } = pool;
  const ready = machines.filter(({ status }) => status === "READY").length;
  return {
    id: pool.uuid,
    projectId: PROJECT_ID,
    name: pool.spec.name,
    flavor: pool.flavor.name,
    status: pool.status,
    sizeStatus: ready === target ? "CAPACITY_OK" : ready < target ? "UNDER_CAPACITY" : "OVER_CAPACITY",
    desiredNodes: target,
    currentNodes: machines.length,
    availableNodes: ready,
    upToDateNodes: machines.length,
    ...options,
    availabilityZones: options.availabilityZones.length > 0 ? options.availabilityZones : null,
    autoscaling: {
      scaleDownUtilizationThreshold: 0.5,
      scaleDownUnneededTimeSeconds: 600,
      scaleDownUnreadyTimeSeconds: 1200,
    },
    createdAt: dateOf(pool.createdAtMs),
    updatedAt: dateOf(pool.createdAtMs),
  };
}

export function nodeViews(pool: OvhPool): { id: string }[] {
  return [...pool.machines, ...pool.lingering].map((machine) => nodeView(pool, machine));
}

function nodeView(pool: OvhPool, machine: OvhMachine): { id: string } & Record<string, unknown> {
  const createdAt = dateOf(machine.createdAtMs);
  const deployedAt = machine.deployedAtMs === undefined ? null : dateOf(machine.deployedAtMs);
  return {
    id: machine.id,
    instanceId: machine.instanceId,
    nodePoolId: pool.uuid,
    projectId: PROJECT_ID,
    name: machine.nodeName,
    flavor: pool.flavor.name,
    status: machine.status,
    version: VERSION,
    isUpToDate: true,
    createdAt,
    updatedAt: deployedAt ?? createdAt,
    deployedAt,
  };
}

export function clusterView({ settings, zones }: Project, status: string): object {
  return {
    id: CLUSTER_ID,
    name: "simulated",
    region: settings.region,
    status,
    plan: zones.length > 0 ? "standard" : "free",
    version: VERSION,
    url: "simulated.k8s.test",
    nodesUrl: "nodes.simulated.k8s.test",
    updatePolicy: "MINIMAL_DOWNTIME",
    kubeProxyMode: "iptables",
    isUpToDate: true,
    controlPlaneIsUpToDate: true,
    auditLogsSubscribed: false,
    createdAt: FOUNDED,
    updatedAt: FOUNDED,
  };
}

function isInStock({ settings, pools }: Project, flavor: Flavor): boolean {
  if (settings.stockHint === "optimistic") return true;
  const users = pools.filter((pool) => pool.flavor === flavor);
  return users.length === 0 || users.some(({ liveCount, behaviour }) => liveCount < behaviour.stock);
}

export function kubeFlavorViews(project: Project): object[] {
  return project.flavors.map((flavor) => ({
    name: flavor.name,
    category: flavor.gpus > 0 ? "t" : "b",
    state: isInStock(project, flavor) ? "available" : "unavailable",
    vCPUs: flavor.cpu,
    ram: flavor.memoryGi,
    gpus: flavor.gpus,
  }));
}

export function computeFlavorViews(project: Project): object[] {
  const { region } = project.settings;
  return project.flavors.map((flavor) => ({
    id: `${flavor.name}-${region}`,
    name: flavor.name,
    region,
    osType: "linux",
    type: "ovh.ssd.eg",
    vcpus: flavor.cpu,
    ram: flavor.memoryGi * 1000,
    disk: DISK_GB,
    available: isInStock(project, flavor),
    quota: Math.max(0, Math.min(project.room(flavor).count, 100_000)),
    capabilities: [],
    planCodes: { hourly: `${flavor.name}.consumption${project.zones.length > 0 ? ".3AZ" : ""}`, monthly: null },
  }));
}

export function quotaView(project: Project): object {
  const { instances, cores, ramMb } = project.quota;
  const used = project.usage();
  const limit = (amount: number): number => (Number.isFinite(amount) ? amount : -1);
  return {
    region: project.settings.region,
    instance: {
      maxInstances: limit(instances),
      usedInstances: used.instances,
      maxCores: limit(cores),
      usedCores: used.cores,
      maxRam: limit(ramMb),
      usedRAM: used.ramMb,
    },
  };
}

export function catalogView({ flavors }: Project): object {
  const addons = flavors.flatMap((flavor) => {
    const price = microcentsPerHour(flavor);
    return [
      { planCode: `${flavor.name}.monthly.postpaid`, pricings: [{ intervalUnit: "month", price: price * 360 }] },
      { planCode: `${flavor.name}.consumption`, pricings: [{ intervalUnit: "hour", price }] },
      { planCode: `${flavor.name}.consumption.3AZ`, pricings: [{ intervalUnit: "hour", price: price * 1.25 }] },
    ];
  });
  return { locale: { currencyCode: "EUR" }, addons };
}
