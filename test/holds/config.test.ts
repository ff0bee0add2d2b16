import { expect, test } from "vitest";
import { aRig, configOf, RUNNER, SECRET } from "../http/rig.ts";

const schedule = { name: "day", cron: "0 8 * * *", duration: "1h", pool: "a", nodes: 1 };
const hook = (settings) => ({ http: { webhooks: { ci: { type: "bearer", secret: SECRET, ...settings } } } });

test.each([
  [{ schedules: [{ ...schedule, cron: "0 25 * * *" }] }, "not a cron pattern"],
  [{ schedules: [{ ...schedule, cron: "0 0 8 * * *" }] }, "five fields"],
  [{ schedules: [{ ...schedule, timeZone: "Paris" }] }, "not a time zone"],
  [{ schedules: [{ ...schedule, duration: "0s" }] }, "1s or longer"],
  [{ schedules: [{ ...schedule, pods: 2 }] }, "either pool and nodes, or pods and pod"],
  [{ schedules: [schedule, schedule] }, 'two schedules are named "day"'],
  [{ headroom: [{ pool: "a" }] }, "either pods and pod, or pool and percent"],
  [{ headroom: [{ pool: "a", percent: 150 }] }, "100 or less"],
  [{ headroom: [{ pods: 1, pod: { requests: {} } }] }, "expected a request"],
  [{ http: { token: "short" } }, "16 characters"],
  [{ http: { webhooks: { api: { type: "bearer" } } } }, "lower-case letters"],
  [hook({ hold: { pool: "a", nodes: 51 } }), "maxNodes (50)"],
  [hook({ hold: RUNNER, duration: "25h" }), "maxDuration (24h)"],
  [hook({ type: "standard-webhooks" }), "whsec_"],
  [hook({ type: "github", hold: RUNNER }), "list your runners' labels"],
  [hook({ type: "github", runnerLabels: ["x"], hold: { pods: 1, pod: { requests: { cpu: 1 } } } }), "count twice"],
])("a config with a mistake is refused with its cause: %j", (settings, cause) => {
  expect(() => configOf(settings)).toThrow(cause);
});

test("headroom in pods is a hold with the pod's shape, no consumers and no end; a percentage is left to the planner", async () => {
  const tolerations = [{ key: "gpu", operator: "Exists" }];
  const pod = {
    requests: { cpu: "500m", memory: "1.5Gi" },
    nodeSelector: { arm: true },
    tolerations,
    labels: { a: "b" },
  };
  const rig = aRig({
    headroom: [
      { pool: "a", percent: "10" },
      { pods: "3", pod },
    ],
  });

  const shape = {
    namespace: "default",
    requests: { cpu: 500, memory: 1.5 * 2 ** 30 },
    nodeSelector: { arm: "true" },
    tolerations,
  };
  expect(await rig.holds()).toMatchObject([
    { kind: "pods", source: "headroom", count: 3, consumers: undefined, expiresAtMs: undefined, pod: { shape } },
  ]);
  expect(rig.access.config.headroom[0]).toStrictEqual({ pool: "a", percent: 10 });
});
