import * as z from "zod";
import { holdRequestSchema, receiptSchema } from "../holds/source.ts";
import { holdListSchema } from "./holds.ts";
import { overviewSchema } from "./overview.ts";
import { alertsSchema } from "./webhooks/alerts.ts";
import { bearerEventSchema, standardEventSchema } from "./webhooks/events.ts";
import { workflowJobSchema } from "./webhooks/github.ts";

function json(description: string, schema: z.ZodType): object {
  return { description, content: { "application/json": { schema: z.toJSONSchema(schema, { io: "input" }) } } };
}

function parameter(name: string, where: "path" | "query", description: string): object {
  return { name, in: where, required: where === "path", description, schema: { type: "string" } };
}

function operation(operationId: string, summary: string, responses: object, rest: object = {}): object {
  return {
    operationId,
    summary,
    responses: { ...responses, default: { $ref: "#/components/responses/refusal" } },
    ...rest,
  };
}

function holdPaths(): object {
  const receipt = { 200: json("What came of it.", receiptSchema) };
  return {
    "/holds": { get: operation("listHolds", "List the stored holds", { 200: json("Oldest first.", holdListSchema) }) },
    "/holds/{key}": {
      parameters: [parameter("key", "path", "Up to 200 characters.")],
      put: operation("putHold", "Create or replace a hold", receipt, {
        requestBody: { required: true, ...json("Either pool and nodes, or pods and pod.", holdRequestSchema) },
      }),
      delete: operation("releaseHold", "Release a hold", receipt, {
        parameters: [parameter("source", "query", "A webhook's name, to release one of its holds.")],
      }),
    },
  };
}

function webhookPath(): object {
  const bodies = z.union([alertsSchema, workflowJobSchema, standardEventSchema, bearerEventSchema]);
  const saved = { 202: json("Saved, or in no need of saving.", z.object({ holds: z.array(receiptSchema) })) };
  return {
    parameters: [parameter("source", "path", "A name under http.webhooks.")],
    post: operation("deliver", "Deliver an event, with the source's own secret or signature", saved, {
      security: [{ bearer: [] }, { basic: [] }, {}],
      requestBody: json("As the source's type of sender writes it.", bodies),
    }),
  };
}

/** It says nothing of this deployment's clusters or sources, so it needs no token. */
export function openApiDocument(): object {
  const refusal =
    "400 bad input, 401 wrong secret, 403 closed, 413 too large, 422 above a cap, 429 cap full, 503 try again.";
  const metrics = { description: "Prometheus text.", content: { "text/plain": { schema: { type: "string" } } } };
  return {
    openapi: "3.1.0",
    info: { title: "Spillway", version: "1" },
    servers: [
      { url: "/", description: "A deployment with one cluster" },
      { url: "/clusters/{cluster}", variables: { cluster: { default: "default" } } },
    ],
    security: [{ bearer: [] }],
    components: {
      securitySchemes: { bearer: { type: "http", scheme: "bearer" }, basic: { type: "http", scheme: "basic" } },
      responses: { refusal: json(refusal, z.object({ error: z.string() })) },
    },
    paths: {
      "/healthz": {
        servers: [{ url: "/" }],
        get: operation(
          "health",
          "Whether the function answers",
          { 200: { description: "It does." } },
          { security: [] },
        ),
      },
      "/wake": { post: operation("wake", "Ask for a pass now", { 202: { description: "Queued." } }) },
      "/status": {
        get: operation("status", "What the last pass found", { 200: json("Saved state.", overviewSchema) }),
      },
      "/metrics": { get: operation("metrics", "The same, for Prometheus", { 200: metrics }) },
      ...holdPaths(),
      "/webhooks/{source}": webhookPath(),
    },
  };
}
