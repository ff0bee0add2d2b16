import { describeProviderContract } from "../contract.ts";
import { aSubject, VARIANTS } from "./subject.ts";

for (const [title, options] of VARIANTS) {
  describeProviderContract(`OVHcloud with ${title}`, (site) => aSubject(site, options));
}
