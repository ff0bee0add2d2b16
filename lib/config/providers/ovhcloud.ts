import * as z from "zod";

export const ovhcloudSchema = z.strictObject({
  type: z.literal("ovhcloud"),
});
export type OvhcloudConfig = z.output<typeof ovhcloudSchema>;
