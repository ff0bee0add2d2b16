export const NAMESPACES = { red: { team: "a" }, green: { team: "a" }, blue: { team: "b" } };
export const PRIORITIES = { low: -5, high: 100, first: 1000 };
export const NODES_PER_WORLD = 4;
export const PROBES_PER_WORLD = 8;

/** A few nodes, the pods on them, and the probes: pods whose fit is asked about. Worlds share no node or domain. */
export class World {
  readonly id: string;
  readonly nodes: any[];
  readonly residents: any[] = [];
  readonly probes: any[];
  /** Pods that are nominated to a node, by `status`. */
  readonly nominees: any[] = [];
  /** A pod that the scheduler places on `node`, if it fits, before it looks at any probe. */
  forerunner?: { pod: any; node: string };
  /** Storage objects. */
  readonly others: any[] = [];
  /** Objects to delete once made, which linger as terminating. */
  readonly doomed = new Set<any>();
  /** The pod that each claim belongs to. */
  readonly owners = new Map<any, any>();
  readonly #random: () => number;
  #names = 0;

  constructor(id: string, random: () => number) {
    this.id = id;
    this.#random = random;
    this.nodes = Array.from({ length: NODES_PER_WORLD }, () => this.#node());
    this.probes = Array.from({ length: PROBES_PER_WORLD }, () => this.pod("probe"));
    for (let left = this.pick([3, 5, 7]); left > 0; left--) {
      const resident = this.pod("resident");
      resident.spec.nodeName = this.nodeName();
      this.residents.push(resident);
    }
  }

  chance(probability: number): boolean {
    return this.#random() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.#random() * items.length)];
  }

  maybe<Value>(probability: number, value: Value): Value | undefined {
    return this.chance(probability) ? value : undefined;
  }

  some<Item>(items: readonly Item[], probability = 0.5): Item[] {
    return items.filter(() => this.chance(probability));
  }

  /** Makes as many things as one of `counts` says. */
  several<Item>(counts: number[], make: (index: number) => Item): Item[] {
    return Array.from({ length: this.pick(counts) }, (_, index) => make(index));
  }

  name(kind: string): string {
    return `${this.id}-${kind}-${this.#names++}`;
  }

  nodeName(): string {
    return this.pick(this.nodes).metadata.name;
  }

  /** A topology key that only this world's nodes have. */
  key(level: "zone" | "rack" | "host"): string {
    return `${this.id}.example.com/${level}`;
  }

  pod(kind: string): any {
    const labels = { app: this.pick(["web", "db"]), rev: this.maybe(0.7, this.pick(["1", "2"])) };
    return {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: this.name(kind), namespace: this.pick(["red", "red", "red", "red", "green", "blue"]), labels },
      spec: { containers: [container("main")], nodeSelector: { world: this.id }, affinity: {}, volumes: [] },
    };
  }

  add(apiVersion: string, kind: string, fields: any): any {
    const object = {
      apiVersion,
      kind,
      ...fields,
      metadata: { name: this.name(kind.toLowerCase()), ...fields.metadata },
    };
    this.others.push(object);
    return object;
  }

  #node(): any {
    const name = this.name("node");
    const labels = {
      world: this.id,
      [this.key("host")]: name,
      [this.key("zone")]: this.maybe(0.92, this.pick(["a", "b", "c"])),
      [this.key("rack")]: this.maybe(0.85, this.pick(["x", ""])),
    };
    const allocatable = { cpu: "64", memory: "64Gi", pods: "110" };
    return { apiVersion: "v1", kind: "Node", metadata: { name, labels }, spec: {}, status: { allocatable } };
  }
}

export function container(name: string, fields: object = {}): any {
  return { name, image: "example.invalid/app", ...fields };
}
