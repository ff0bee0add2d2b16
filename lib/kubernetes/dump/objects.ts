import * as z from "zod";
import { flag, integer, labels, text } from "../../config/values.ts";
import { parseQuantity } from "../../model/quantity.ts";

// Readers trust their input to have passed the API server. A dump may have been edited since, so the parts that they
// rely on are checked here, and given the types that the API server would give them.

const section = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodType => z.looseObject(shape).partial();
const word = z.union([z.string(), z.number().transform(String)], { error: "expected text" });
/** Without its zone, a time would mean something else on each machine. */
const time = z
  .string()
  .refine(
    (value) => /(Z|[+-]\d\d:?\d\d)$/.test(value) && !Number.isNaN(Date.parse(value)),
    "expected a time like 2027-01-02T10:00:00Z",
  );
const effect = z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]);
const operator = z.enum(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
const quantity = word.refine(
  (value) => parseQuantity(value, "cpu") !== undefined,
  "expected a quantity like 500m or 16Gi",
);
const amounts = z.record(z.string(), quantity);
const resources = section({ requests: amounts, limits: amounts });

const truth = z.union([z.boolean().transform((is) => (is ? "True" : "False")), z.enum(["True", "False", "Unknown"])], {
  error: "expected True, False or Unknown",
});
const conditions = z.array(z.looseObject({ type: z.string(), status: truth, lastTransitionTime: time.optional() }));

const requirements = z.array(z.looseObject({ key: word, operator, values: z.array(word).optional() }));
const selector = section({ matchLabels: labels, matchExpressions: requirements });
const nodeSelector = z.looseObject({
  nodeSelectorTerms: z.array(section({ matchExpressions: requirements, matchFields: requirements })),
});
const podAffinity = section({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(
    z.looseObject({
      topologyKey: z.string(),
      labelSelector: selector.optional(),
      namespaceSelector: selector.optional(),
    }),
  ),
});

// Containers are most of a dump, so only these parts of them are kept.
const containers = z.array(
  z
    .object({
      name: word,
      resources,
      restartPolicy: z.string(),
      ports: z.array(section({ hostPort: integer, containerPort: integer })),
    })
    .partial(),
);
const containerStatuses = z.array(z.object({ name: word, resources, allocatedResources: amounts }).partial());
const podSpec = z
  .looseObject({
    containers,
    initContainers: containers,
    overhead: amounts,
    resources,
    nodeName: word,
    nodeSelector: labels,
    priority: integer,
    terminationGracePeriodSeconds: integer,
    hostNetwork: flag,
    tolerations: z.array(
      section({
        key: word,
        value: word,
        effect: z.enum([...effect.options, ""]),
        operator: z.enum(["Equal", "Exists", "Gt", "Lt", ""]),
      }),
    ),
    affinity: section({
      nodeAffinity: section({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector }),
      podAffinity,
      podAntiAffinity: podAffinity,
    }),
    topologySpreadConstraints: z.array(section({ maxSkew: integer, minDomains: integer, labelSelector: selector })),
    volumes: z.array(z.looseObject({ name: word })),
  })
  .partial()
  .required({ containers: true });

const metadata = z
  .looseObject({
    name: word.pipe(text),
    namespace: word,
    uid: word,
    labels,
    annotations: labels,
    creationTimestamp: time,
    deletionTimestamp: time,
    ownerReferences: z.array(z.looseObject({ kind: z.string(), name: word, controller: flag.optional() })),
  })
  .partial()
  .required({ name: true });

const kind = z
  .string()
  .refine(
    (value): boolean =>
      /^[A-Z][A-Za-z0-9]*$/.test(value) && (SCHEMAS.has(value) || !LOWER_CASE_KINDS.has(value.toLowerCase())),
    "expected a kind as Kubernetes spells it, such as Pod or MachineSet",
  );
const anyObject = z.looseObject({ apiVersion: z.string(), kind, metadata });
export type DumpObject = z.output<typeof anyObject>;

const template = z.looseObject({ metadata: section({ labels }).optional(), spec: podSpec });

const withParts = (spec: z.ZodType, status: z.ZodType = section({})): z.ZodType<DumpObject> =>
  anyObject.extend({ spec, status: status.optional() });
const scalable = withParts(section({ replicas: integer }), section({ replicas: integer }));

const SCHEMAS = new Map<string, z.ZodType<DumpObject>>(
  Object.entries({
    Pod: withParts(
      podSpec,
      section({
        phase: z.enum(["Pending", "Running", "Succeeded", "Failed", "Unknown"]),
        conditions,
        containerStatuses,
        initContainerStatuses: containerStatuses,
      }),
    ),
    Node: withParts(
      section({
        unschedulable: flag,
        taints: z.array(z.looseObject({ key: word, value: word.optional(), effect })),
      }).optional(),
      section({ capacity: amounts, allocatable: amounts, conditions }),
    ),
    DaemonSet: withParts(z.looseObject({ template })),
    PodTemplate: anyObject.extend({ template }),
    PodDisruptionBudget: withParts(section({ selector }), section({ disruptionsAllowed: integer })),
    PersistentVolumeClaim: withParts(section({ resources, selector })),
    PersistentVolume: withParts(section({ capacity: amounts, nodeAffinity: section({ required: nodeSelector }) })),
    CSINode: withParts(section({ drivers: z.array(section({ allocatable: section({ count: integer }) })) })),
    MachineDeployment: scalable,
    MachineSet: scalable,
    MachinePool: scalable,
    Machine: withParts(section({})),
  }),
);

const LOWER_CASE_KINDS = new Set([...SCHEMAS.keys()].map((name) => name.toLowerCase()));

export function schemaFor(kind: string): z.ZodType<DumpObject> {
  return SCHEMAS.get(kind) ?? anyObject;
}
