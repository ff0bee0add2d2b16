// Draws docs/page.png from a run of the simulation: npx tsx test/cluster/page-picture.ts [FILE] [WIDTH] [light|dark]
import { MINUTE_MS } from "../../lib/model/duration.ts";
import { World } from "../../lib/simulation/world.ts";
import { launchChromium, serveOnLoopback } from "./page-browser.ts";

const [path = "docs/page.png", width = "1240", colorScheme = "light"] = process.argv.slice(2);

const world = new World({ config: { cluster: { name: "production" } } });
const minutes = (count: number) => world.runFor(count * MINUTE_MS);
const tolerations = [{ key: "nvidia.com/gpu", operator: "Exists" }];
const gpu = { cpu: 16, gpus: 1, max: 10, labels: { tier: "gpu" }, failAfterMs: 90_000 };
world.addPool("web", {
  kind: "ovhcloud",
  cpu: 8,
  size: 4,
  min: 2,
  max: 16,
  labels: { tier: "web" },
  config: { price: 0.2 },
});
world.addPool("gpu-a10", { ...gpu, kind: "oke-node-pool", stock: 3, config: { priority: 10, price: 2 } });
world.addPool("gpu-l40s", { ...gpu, kind: "ovhcloud", config: { price: 2.6 } });
world.addWorkload("storefront", { namespace: "shop", replicas: 8, cpu: 3, nodeSelector: { tier: "web" } });

await minutes(8);
world.scale("shop/storefront", 14);
await minutes(7);
world.scale("shop/storefront", 20);
await minutes(7);
world.addWorkload("inference", { namespace: "ml", replicas: 2, cpu: 8, gpus: 1, tolerations });
world.scale("shop/storefront", 10);
await minutes(22);
await world.hold("product-launch", { pool: "web", nodes: 7, duration: "2h" });
await minutes(9);
world.scale("ml/inference", 8);
await minutes(3);
world.addPod("pretrain", { namespace: "ml", cpu: 4, gpus: 8, tolerations });
await minutes(1.5);

const served = await world.request("/");
const text = await served.text();
const server = await serveOnLoopback(() => new Response(text, served));
const browser = await launchChromium();
const page = await browser.newPage({
  viewport: { width: Number(width), height: 800 },
  colorScheme: colorScheme as any,
  deviceScaleFactor: 1.5,
});
await page.goto(server.url);
await page.screenshot({ path, fullPage: true });
await browser.close();
server.close();
