import { defineConfig } from "vitest/config";

/** They need only Node, but run in real time, with a process for each invocation or a whole Workers runtime. */
const SLOW = ["test/runtimes/lambda.test.ts", "test/runtimes/workers.test.ts"];

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/cluster/**", ...SLOW],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        // Each file starts its own etcd, kube-apiserver and kube-scheduler, so they take turns.
        test: {
          name: "cluster",
          include: ["test/cluster/**/*.test.ts", ...SLOW],
          fileParallelism: false,
          testTimeout: 600_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
