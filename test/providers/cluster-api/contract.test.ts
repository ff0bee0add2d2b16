import { SWITCHES } from "../../../lib/simulation/cluster-api/cloud.ts";
import { describeProviderContract } from "../contract.ts";
import { clusterApi } from "./subject.ts";

const { flavour: flavours, kind: kinds, ...others } = SWITCHES;

const dialects = flavours.flatMap((flavour) =>
  flavour === "openshift" ? [{ flavour }] : kinds.map((kind) => ({ flavour, kind })),
);
const variations = Object.entries(others).flatMap(([name, [, ...values]]) =>
  values.flatMap((value) => [
    { [name]: value },
    { flavour: "v1beta2" as const, kind: "MachinePool" as const, [name]: value },
  ]),
);

for (const options of [...dialects, ...variations]) {
  describeProviderContract(`Cluster API with ${JSON.stringify(options)}`, (site) => clusterApi(site, options));
}
