import type { Host, Snapshot } from "../../scheduling/snapshot.ts";
import type { Group } from "./groups.ts";

export interface Mark {
  checkpoint: number;
  steps: number;
}

/** Who sits where in a plan. Every step can be taken back, so that alternatives can be tried. */
export class Layout {
  readonly snapshot: Snapshot;
  /** The nodes that pods may be seated on, in the order of trying. */
  readonly open: Host[] = [];
  readonly #undo: (() => void)[] = [];

  constructor(snapshot: Snapshot) {
    this.snapshot = snapshot;
  }

  mark(): Mark {
    return { checkpoint: this.snapshot.checkpoint(), steps: this.#undo.length };
  }

  undo({ checkpoint, steps }: Mark): void {
    while (this.#undo.length > steps) this.#undo.pop()?.();
    this.snapshot.rollback(checkpoint);
  }

  onUndo(step: () => void): void {
    this.#undo.push(step);
  }

  openUp(host: Host): void {
    this.open.push(host);
    this.onUndo(() => this.open.pop());
  }

  /** Seats the group's next pod on the host if it fits there. */
  seat(group: Group, host: Host): boolean {
    const pod = group.pods[group.seats.length];
    if (!pod || this.snapshot.misfit(pod, host)) return false;
    this.snapshot.place(pod, host);
    group.seats.push(host);
    this.onUndo(() => group.seats.pop());
    return true;
  }

  /** Seats as many of the group as fit on `hosts`, and returns the hosts that might still take one later. */
  seatAll(group: Group, hosts: readonly Host[]): Host[] {
    const { cpu = 0, memory = 0 } = group.pod.shape.requests;
    const hasRoom = (host: Host): boolean =>
      (host.freeCpu >= cpu || cpu === 0) && (host.freeMemory >= memory || memory === 0) && host.freePods > 0;
    let candidates = hosts;
    for (let before = Infinity; group.left > 0 && group.left < before;) {
      before = group.left;
      const blocked: Host[] = [];
      for (const host of candidates) {
        if (group.left === 0) break;
        while (hasRoom(host) && this.seat(group, host));
        if (group.dependsOnTopology && hasRoom(host) && this.#mayOpen(group, host)) blocked.push(host);
      }
      candidates = blocked;
    }
    return group.left > 0 ? [...candidates] : [];
  }

  #mayOpen({ pod }: Group, host: Host): boolean {
    const reason = this.snapshot.misfit(pod, host)?.reason;
    return reason === undefined || reason === "topology-spread" || reason === "pod-affinity";
  }
}
