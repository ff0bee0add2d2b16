import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { neededRights } from "../../lib/doctor/rights.ts";

const spell = (verb, resource, namespace = "", name = "") => `${verb} ${resource} ${namespace} ${name}`.trim();

test("doctor checks exactly the rights that infra/kubernetes grants", () => {
  const text = readFileSync(new URL("../../infra/kubernetes/accounts.yaml", import.meta.url), "utf8");
  const granted = new Set();
  for (const { metadata, rules = [] } of parseAllDocuments(text).map((document) => document.toJS())) {
    for (const { apiGroups, resources, verbs, resourceNames = [""] } of rules) {
      const named = apiGroups.flatMap((group) =>
        resources.map((resource) => (group ? `${resource}.${group}` : resource)),
      );
      for (const resource of named) {
        for (const verb of verbs)
          for (const name of resourceNames) granted.add(spell(verb, resource, metadata.namespace, name));
      }
    }
  }
  const checked = neededRights("spillway").flatMap(({ verbs, resource, namespace, name }) =>
    verbs.map((verb) => spell(verb, resource, namespace, name)),
  );
  expect(new Set(checked)).toEqual(granted);
});
