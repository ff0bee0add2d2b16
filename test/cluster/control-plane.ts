import type { ChildProcess } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseAllDocuments } from "yaml";
import { nodePlatform } from "../../functions/node/platform.ts";
import { hasStatus, KubeClient } from "../../lib/kubernetes/client.ts";
import { runKubelets } from "./control-plane/kubelet.ts";
import { freePorts, Programs } from "./control-plane/programs.ts";

export interface ControlPlaneOptions {
  /** Runs kube-scheduler from the start. Default true. */
  scheduler?: boolean;
  /** Runs the Deployment, ReplicaSet, DaemonSet, disruption and volume binder controllers. Default false. */
  controllers?: boolean;
  /** Runs the kubelet stand-in. Default true. */
  kubelets?: boolean;
}

export interface NodeOptions {
  name: string;
  providerId?: string;
  /** Laid over 4 CPUs, 16Gi and 110 pods. */
  allocatable?: Record<string, string>;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  taints?: { key: string; value?: string; effect: string }[];
}

/** A real etcd, kube-apiserver and kube-scheduler on loopback. Call `stop()` when done. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const plane = new ControlPlane();
  try {
    await plane.start(options);
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}

export class ControlPlane {
  /** An administrator's client, token and kubeconfig file. */
  kube!: KubeClient;
  readonly token = randomUUID();
  kubeconfig!: string;
  server!: string;
  /** PEM text. */
  ca!: string;
  readonly #programs = new Programs();
  readonly #stopping = new AbortController();
  readonly #resources = new Map<string, any>();
  #scheduler?: ChildProcess;
  #kubelets?: Promise<void>;

  /** A scratch folder that goes with `stop()`. */
  get dir(): string {
    return this.#programs.dir;
  }

  async start({ scheduler = true, controllers = false, kubelets = true }: ControlPlaneOptions): Promise<void> {
    await this.#startApiServer();
    this.kubeconfig = this.#writeKubeconfig("admin", this.token);
    if (scheduler) this.startScheduler();
    if (controllers) {
      const names = "deployment,replicaset,daemonset,disruption,persistentvolume-binder";
      this.#programs.start("kube-controller-manager", { ...this.#clientFlags(), controllers: names });
    }
    if (kubelets) this.#kubelets = runKubelets(this.kube, this.#stopping.signal);
  }

  /** A scheduler sees everything that was there when it started before it tries any pod. */
  startScheduler(flags: Record<string, string> = {}): void {
    this.#scheduler = this.#programs.start("kube-scheduler", { ...this.#clientFlags(), ...flags });
  }

  async stopScheduler(): Promise<void> {
    if (this.#scheduler) await this.#programs.end(this.#scheduler);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    try {
      await this.#kubelets;
    } finally {
      await this.#programs.stop();
    }
  }

  /** Asks again until `check` gives something truthy, and returns that. */
  async until<Value>(
    what: string,
    check: () => Value | Promise<Value>,
    timeoutMs = 60_000,
  ): Promise<NonNullable<Value>> {
    for (const endMs = Date.now() + timeoutMs; Date.now() < endMs; await sleep(100)) {
      this.#programs.check();
      const value = await check();
      if (value) return value;
    }
    throw new Error(`Waited ${timeoutMs / 1000} s in vain for ${what}`);
  }

  get(resource: string): Promise<any> {
    return this.kube.get(resource, soon());
  }

  list(resource: string, query: Record<string, string> = {}): Promise<any[]> {
    return this.kube.list(resource, query, (item) => item, soon());
  }

  write(method: "POST" | "PUT" | "PATCH" | "DELETE", resource: string, body?: unknown): Promise<any> {
    return this.kube.write(method, resource, body, soon());
  }

  /** Creates an object of any kind that the server knows, in `default` unless it names a namespace. */
  async create(object: any): Promise<any> {
    return this.write("POST", await this.#collectionOf(object), object);
  }

  /** Creates each object of a YAML stream, or merges it into the one that exists. */
  async apply(yamlText: string): Promise<void> {
    for (const document of parseAllDocuments(yamlText)) {
      if (document.errors[0]) throw document.errors[0];
      const object = document.toJS();
      if (!object) continue;
      await this.create(object).catch(async (error) => {
        if (!hasStatus(error, 409)) throw error;
        await this.write("PATCH", `${await this.#collectionOf(object)}/${object.metadata.name}`, object);
      });
    }
  }

  /** The path of a kubeconfig that has only the rights of a ServiceAccount, which must exist. */
  async kubeconfigFor(namespace: string, serviceAccount: string): Promise<string> {
    const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}`;
    const { status } = await this.write("POST", `${account}/token`, { spec: {} });
    return this.#writeKubeconfig(`${namespace}.${serviceAccount}`, status.token);
  }

  /** A node that is ready at once. */
  addNode({ name, providerId, allocatable, labels, annotations, taints }: NodeOptions): Promise<any> {
    const resources = { cpu: "4", memory: "16Gi", pods: "110", ...allocatable };
    const system = { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" };
    const ready = { type: "Ready", status: "True", lastTransitionTime: new Date().toISOString() };
    return this.write("POST", "/api/v1/nodes", {
      metadata: { name, labels: { ...system, ...labels }, annotations },
      spec: { providerID: providerId, taints },
      status: { capacity: resources, allocatable: resources, conditions: [ready] },
    });
  }

  /** Its pods go too, as the pod garbage collector would see to. */
  async removeNode(name: string): Promise<void> {
    await this.write("DELETE", `/api/v1/nodes/${name}`).catch(unlessGone);
    for (const { metadata } of await this.list("/api/v1/pods", { fieldSelector: `spec.nodeName=${name}` })) {
      const pod = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
      await this.write("DELETE", pod, { gracePeriodSeconds: 0 }).catch(unlessGone);
    }
  }

  async #startApiServer(): Promise<void> {
    const [etcdPort, peerPort, port] = await freePorts(3);
    const [etcd, peer] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
    this.#programs.start("etcd", {
      "data-dir": join(this.dir, "etcd"),
      "listen-client-urls": etcd,
      "advertise-client-urls": etcd,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
      "initial-cluster": `default=${peer}`,
      "unsafe-no-fsync": true,
    });
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const signingKey = this.#programs.write(
      "signing.key",
      privateKey.export({ type: "sec1", format: "pem" }).toString(),
    );
    this.#programs.start("kube-apiserver", {
      "etcd-servers": etcd,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      "cert-dir": this.dir,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.0.0.0/24",
      "authorization-mode": "RBAC",
      "token-auth-file": this.#programs.write("tokens.csv", `${this.token},admin,admin,system:masters\n`),
      "service-account-issuer": "https://127.0.0.1",
      "service-account-key-file": signingKey,
      "service-account-signing-key-file": signingKey,
      // No controller runs that would make default ServiceAccounts or lift the taint of a new node.
      "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
    });
    this.server = `https://127.0.0.1:${port}`;
    // The key is written after the certificate, which is then whole.
    await this.until("the API server's certificate", () => existsSync(join(this.dir, "apiserver.key")));
    this.ca = readFileSync(join(this.dir, "apiserver.crt"), "utf8");
    const platform = nodePlatform({});
    const access = {
      fetch: platform.fetchWithTls({ ca: this.ca }),
      headers: { authorization: `Bearer ${this.token}` },
    };
    this.kube = new KubeClient(platform, { server: this.server, authorize: async () => access });
    const isReady = async () => {
      const init = { method: "GET", headers: access.headers, signal: AbortSignal.timeout(5000) };
      const answer = await access.fetch(`${this.server}/readyz`, init);
      return (await answer.text()) === "ok" && this.get("/api/v1/namespaces/default");
    };
    await this.until("the API server", () => isReady().catch(() => false), 180_000);
  }

  #clientFlags() {
    const unthrottled = { "kube-api-qps": 2000, "kube-api-burst": 2000 };
    return { kubeconfig: this.kubeconfig, "leader-elect": false, "secure-port": 0, ...unthrottled };
  }

  #writeKubeconfig(user: string, token: string): string {
    const cluster = { server: this.server, "certificate-authority-data": Buffer.from(this.ca).toString("base64") };
    const kubeconfig = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster }],
      users: [{ name: user, user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user } }],
      "current-context": "test",
    };
    return this.#programs.write(`${user}.kubeconfig`, JSON.stringify(kubeconfig));
  }

  async #collectionOf({ apiVersion, kind, metadata }: any): Promise<string> {
    const api = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const key = `${api} ${kind}`;
    if (!this.#resources.has(key)) {
      // A CustomResourceDefinition is served a moment after it is made.
      const discover = async () =>
        (await this.kube.find<any>(api, soon()))?.resources.find(
          (it: any) => it.kind === kind && !it.name.includes("/"),
        );
      this.#resources.set(key, await this.until(`${kind} to be served at ${api}`, discover, 30_000));
    }
    const { name, namespaced } = this.#resources.get(key);
    return namespaced ? `${api}/namespaces/${metadata.namespace ?? "default"}/${name}` : `${api}/${name}`;
  }
}

function soon(): number {
  return Date.now() + 60_000;
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}
