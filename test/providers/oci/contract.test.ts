import { beforeEach, describe } from "vitest";
import { SWITCHES } from "../../../lib/simulation/oci/cloud.ts";
import { describeProviderContract } from "../contract.ts";
import { KINDS, ociSubject } from "./subject.ts";

const variations = Object.entries(SWITCHES).flatMap(([name, values]) =>
  values.slice(1).map((value) => ({ [name]: value })),
);

for (const kind of KINDS) {
  for (const switches of [{}, ...variations]) {
    if (kind !== "oke-node-pool" && Object.keys(switches)[0]?.startsWith("oke")) continue;
    // Where OKE both lists failed launches and takes the oldest node, a give-back is declined: see writing.test.ts.
    const options = { kind, ...switches, ...("okeShrinkTakes" in switches && { okeFailure: "work-request" as const }) };
    const blind = kind === "oci-instance-pool" && Object.values(switches).includes("work-requests");
    const unyielding = kind === "oci-instance-pool" && "resizeWhileBusy" in switches;
    describe(`With ${JSON.stringify(options)},`, () => {
      beforeEach(({ task, skip }) =>
        skip(
          unyielding && task.name.includes("floor"),
          "this pool takes no give-back, and lowers its own size past any floor",
        ),
      );
      describeProviderContract("OCI", (site) => ({
        ...ociSubject(site, options),
        silentAbout: blind ? ["capacity", "quota"] : [],
      }));
    });
  }
}
