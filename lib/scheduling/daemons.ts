import type { Node } from "../model/node.ts";
import type { DaemonSet } from "../model/pod.ts";
import { selectsNode, untoleratedTaint } from "./node-rules.ts";

/** The DaemonSets whose controller would make a pod for the node. It does not ask whether there is room. */
export function daemonsFor(node: Node, daemonSets: readonly DaemonSet[]): DaemonSet[] {
  return daemonSets.filter(
    ({ pod, nodeName = node.name }) =>
      nodeName === node.name && selectsNode(pod.shape, node) && !untoleratedTaint(pod.shape, node),
  );
}
