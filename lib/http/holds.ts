import { Hono } from "hono";
import * as z from "zod";
import { askFields } from "../config/holds.ts";
import { API_SOURCE } from "../config/http.ts";
import { describeStoredHolds } from "../holds/describe.ts";
import { HoldSource, holdRequestSchema, keySchema } from "../holds/source.ts";
import { readers, writers } from "./auth.ts";
import { deadline, parseJson, refusal, type Site, validate } from "./site.ts";
import type { Waker } from "./waker.ts";

export const holdListSchema = z.object({
  holds: z.array(
    askFields.extend({
      source: z.string(),
      key: z.string(),
      sinceMs: z.number(),
      expiresAtMs: z.number(),
      inForce: z.boolean().describe("False while it waits for room under its source's caps."),
    }),
  ),
});

export function holdRoutes(site: Site, sourceNamed: (name: string) => HoldSource, waker: Waker): Hono {
  return new Hono()
    .get("/holds", readers(site), async (context) => {
      return context.json({ holds: await describeStoredHolds(site, deadline(site)) });
    })
    .put("/holds/:key", writers(site), async (context) => {
      const key = validate(keySchema, context.req.param("key"));
      const request = validate(holdRequestSchema, parseJson(await context.req.text()));
      const source = sourceNamed(API_SOURCE);
      const objection = source.objection(request);
      if (objection) throw refusal(422, objection);
      const receipt = await waker.after(source.put(key, request, deadline(site)));
      if (receipt.detail) throw refusal(429, receipt.detail);
      return context.json(receipt);
    })
    .delete("/holds/:key", writers(site), async (context) => {
      const key = validate(keySchema, context.req.param("key"));
      const name = context.req.query("source") ?? API_SOURCE;
      return context.json(await waker.after(sourceNamed(name).release(key, deadline(site))));
    });
}

/** One `HoldSource` for each source in config, made once so that concurrent requests share its count. */
export function holdSources(site: Site): (name: string) => HoldSource {
  const { holds, webhooks } = site.config.http;
  const caps = Object.entries({ ...webhooks, [API_SOURCE]: holds });
  const sources = new Map(caps.map(([name, cap]) => [name, new HoldSource(site, name, cap)]));
  return (name) => {
    const source = sources.get(name);
    if (!source)
      throw refusal(404, `There is no source "${name}". The sources are: ${[...sources.keys()].join(", ")}.`);
    return source;
  };
}
