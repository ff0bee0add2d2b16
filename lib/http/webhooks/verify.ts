import { decodeBase64, encodeBase64 } from "hono/utils/encode";
import type { WebhookConfig } from "../../config/http.ts";
import { hasTokenOrPassword, isSame, sign, signHex } from "../secrets.ts";
import { type Delivery, header, isRecent } from "./delivery.ts";

export const PROOF: Record<WebhookConfig["type"], string> = {
  alertmanager: "its secret as a bearer token or a basic password",
  bearer: "its secret as a bearer token or a basic password",
  grafana:
    "its secret as a bearer token or a basic password, or an HMAC signature with a current timestamp if one is set",
  github: "an X-Hub-Signature-256 made with its secret",
  "standard-webhooks":
    "a v1 webhook-signature made with its secret, and a webhook-timestamp within five minutes of now",
};

export function isAuthentic(webhook: WebhookConfig, secret: string, delivery: Delivery): boolean {
  switch (webhook.type) {
    case "alertmanager":
    case "bearer":
      return hasTokenOrPassword(delivery.request, secret);
    case "grafana":
      return hasTokenOrPassword(delivery.request, secret) || isSignedByGrafana(webhook, secret, delivery);
    case "github":
      return isSame(header(delivery, "x-hub-signature-256"), `sha256=${signHex(secret, "", delivery.body)}`);
    case "standard-webhooks":
      return isSignedToStandard(secret, delivery);
  }
}

function isSignedByGrafana(
  { signatureHeader, timestampHeader }: { signatureHeader: string; timestampHeader?: string },
  secret: string,
  delivery: Delivery,
): boolean {
  const signature = header(delivery, signatureHeader);
  if (!timestampHeader) return isSame(signature, signHex(secret, "", delivery.body));
  const seconds = header(delivery, timestampHeader);
  return isRecent(seconds, delivery) && isSame(signature, signHex(secret, `${seconds}:`, delivery.body));
}

function isSignedToStandard(secret: string, delivery: Delivery): boolean {
  const seconds = header(delivery, "webhook-timestamp");
  const key = decodeBase64(secret.replace(/^whsec_/, ""));
  const mac = sign(key, `${header(delivery, "webhook-id")}.${seconds}.`, delivery.body);
  const expected = `v1,${encodeBase64(mac.slice().buffer)}`;
  // A sender that is rotating its key lists several.
  const signatures = header(delivery, "webhook-signature").split(" ", 8);
  return isRecent(seconds, delivery) && signatures.some((signature) => isSame(signature, expected));
}
