// What the package exports, for running Spillway inside another Node program.
export { parseConfig } from "../../lib/config/load.ts";
export { nodePlatform } from "./platform.ts";
export { startRuntime } from "./runtime.ts";
