// The package's entry point loads Node's process and cluster modules. Its registry, which writes the text, loads none.
declare module "prom-client/lib/registry.js" {
  export default class Registry {
    static readonly PROMETHEUS_CONTENT_TYPE: string;
    registerMetric(metric: { name: string; get(): object }): void;
    metrics(): Promise<string>;
  }
}
