// A module of its own, so that a bundle can load it on demand.
export { Region } from "oci-common/lib/region.js";
