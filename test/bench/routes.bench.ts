// Reaction and failover on a real control plane: the embedded queue beside Lambda with moto's SQS.
import { setTimeout as sleep } from "node:timers/promises";
import { watch } from "../../lib/kubernetes/watch.ts";
import { startMoto, startSite } from "../cluster/lambda-site.ts";
import { startOnLambda } from "../runtimes/drivers/lambda.ts";
import { startOnNode } from "../runtimes/drivers/node.ts";
import { DIST, median, repeat } from "./figures.ts";

const RUNS = 7;

async function measure(start) {
  const site = await startSite();
  await site.addPool("web", "web");
  await repeat(RUNS, async (index) => {
    // Failures come at different moments of the polling period.
    await site.addPool(`g${index}-cheap`, `g${index}`, { stock: 0, bootMs: 1000 + (2000 * index) / RUNS });
    await site.addPool(`g${index}-spare`, `g${index}`);
  });

  const seenAtMs = new Map<string, number>();
  const stopping = new AbortController();
  const note = (resource: string, nameIfMeant: (item: any) => unknown) => {
    const onChange = (item) => {
      const name = nameIfMeant(item);
      if (typeof name === "string" && !seenAtMs.has(name)) seenAtMs.set(name, Date.now());
    };
    return watch(
      site.plane.kube,
      { resource, query: {}, onList() {}, onChange, onGone() {} },
      Infinity,
      stopping.signal,
    );
  };
  const watches = [
    note("/api/v1/pods", ({ metadata, status }) => status.conditions?.[0]?.reason === "Unschedulable" && metadata.name),
    note("/apis/cluster.x-k8s.io/v1beta2/machines", ({ metadata, status }) => status && metadata.name),
  ];

  const driver = await start({ dist: DIST, configs: [site.config], env: site.env, invocationSeconds: 120 });
  const minutes = setInterval(() => [driver.listen?.(), driver.schedule?.()], 60_000);
  async function fromTo(pod: string, group: string, cause: string, pool: string) {
    await sleep(3000);
    await site.addPod(pod, group);
    await site.untilRunning(pod);
    return site.clusterApi.resizes.findLast((resize) => resize.pool === pool)!.atMs - seenAtMs.get(cause)!;
  }
  const reactions = await repeat(RUNS, (index) => fromTo(`web-${index}`, "web", `web-${index}`, "web"));
  const failovers = await repeat(RUNS, (index) =>
    fromTo(`g${index}`, `g${index}`, `g${index}-cheap-0`, `g${index}-spare`),
  );

  clearInterval(minutes);
  stopping.abort();
  await Promise.all([driver.stop(), ...watches]);
  await site.stop();
  return { "unschedulable → resize, ms": median(reactions), "capacity error → next pool, ms": median(failovers) };
}

const moto = await startMoto();
try {
  console.table({
    "Embedded queue": await measure(startOnNode),
    "Lambda and SQS": await measure((setup) => startOnLambda(setup, { upstream: moto.origin })),
  });
  console.log(`Medians of ${RUNS}, with Cluster API. Lambda's own dispatch is played locally, so AWS will add to it.`);
} finally {
  moto.stop();
}
