import * as z from "zod";
import { duration, flag, fraction } from "./values.ts";

export const scaleDownSchema = z.strictObject({
  enabled: flag.default(true),
  unneededTime: duration.prefault("10m"),
  unreadyTime: duration.prefault("20m"),
  delayAfterAdd: duration.prefault("10m"),
  utilizationThreshold: fraction.optional(),
  replace: flag.default(false),
});
