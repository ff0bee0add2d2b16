import * as z from "zod";
import { text } from "./values.ts";

export const httpSchema = z.strictObject({
  token: text.optional(),
});
