import * as z from "zod";

export const schedulesSchema = z.array(z.strictObject({})).default([]);
export const headroomSchema = z.array(z.strictObject({})).default([]);
