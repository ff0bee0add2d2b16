import { isDeepStrictEqual } from "node:util";
import { sha1 } from "@noble/hashes/legacy";
import { bytesToHex } from "@noble/hashes/utils";
import { HOUR_MS, SECOND_MS } from "../../model/duration.ts";
import type { Site, WireReply, WireRequest } from "../cloud.ts";
import { PROJECT_ID, type Settings } from "./options.ts";
import { ApiError, dateOf, json, randomHex } from "./wire.ts";

/** Made up, and good for this simulator only. */
export const CREDENTIALS = {
  oauth2: { clientId: "simulated-client", clientSecret: "simulated-client-secret" },
  "application-key": {
    applicationKey: "simulated-application",
    applicationSecret: "simulated-application-secret",
    consumerKey: "simulated-consumer-secret",
  },
  "openstack-password": { username: "user-simulated", password: "simulated-password-secret" },
  "openstack-application-credential": {
    applicationCredentialId: "simulated-credential",
    applicationCredentialSecret: "simulated-credential-secret",
  },
};

const { username, password } = CREDENTIALS["openstack-password"];
const { applicationCredentialId, applicationCredentialSecret } = CREDENTIALS["openstack-application-credential"];
const KEYSTONE_SIGN_INS = [
  {
    identity: { methods: ["password"], password: { user: { name: username, password, domain: { name: "Default" } } } },
    scope: { project: { id: PROJECT_ID } },
  },
  {
    identity: {
      methods: ["application_credential"],
      application_credential: { id: applicationCredentialId, secret: applicationCredentialSecret },
    },
  },
];

/** The two token services, and the check that the API makes of each call. */
export class Identity {
  readonly #site: Site;
  readonly #settings: Settings;
  /** When each value of the Authorization header stops being good. */
  readonly #expiries = new Map<string, number>();

  constructor(site: Site, settings: Settings) {
    this.#site = site;
    this.#settings = settings;
  }

  get seconds(): number {
    return Math.floor(this.#nowMs() / SECOND_MS);
  }

  expireTokens(): void {
    this.#expiries.clear();
  }

  oauth2({ headers, body }: WireRequest): WireReply {
    const form = new URLSearchParams(body);
    const { clientId, clientSecret } = CREDENTIALS.oauth2;
    const known =
      headers.authorization === `Basic ${btoa(`${clientId}:${clientSecret}`)}` ||
      (form.get("client_id") === clientId && form.get("client_secret") === clientSecret);
    if (!known) return json({ error: "invalid_client" }, 401);
    if (form.get("grant_type") !== "client_credentials") return json({ error: "unsupported_grant_type" }, 400);
    if (form.get("scope") !== "all") return json({ error: "invalid_scope" }, 400);
    const token = this.#issue("Bearer ", 3599 * SECOND_MS);
    return json({ access_token: token, token_type: "Bearer", expires_in: 3599, scope: "all" });
  }

  keystone({ body }: WireRequest): WireReply {
    const sent: unknown = JSON.parse(body);
    if (!KEYSTONE_SIGN_INS.some((auth) => isDeepStrictEqual(sent, { auth }))) {
      return json({ error: { code: 401, title: "Unauthorized", message: "Authentication is required." } }, 401);
    }
    const headers = { "x-subject-token": this.#issue("Bearer OpenStack/", 24 * HOUR_MS) };
    const expiry = dateOf(this.#nowMs() + 24 * HOUR_MS).replace("Z", ".000000Z");
    return json({ token: { expires_at: expiry } }, 201, headers);
  }

  verify(request: WireRequest): void {
    const { authorization, "x-ovh-signature": signature } = request.headers;
    if (signature) return this.#verifySignature(request);
    if ((this.#expiries.get(authorization ?? "") ?? 0) <= this.#nowMs()) {
      throw new ApiError(401, "You must login first", { class: "Client::Unauthorized" });
    }
  }

  #verifySignature({ method, url, headers, body }: WireRequest): void {
    const { applicationKey, applicationSecret, consumerKey } = CREDENTIALS["application-key"];
    const timestamp = headers["x-ovh-timestamp"];
    if (headers["x-ovh-application"] !== applicationKey) throw keyError(403, "INVALID_KEY", "Unknown application key");
    if (headers["x-ovh-consumer"] !== consumerKey) throw keyError(403, "INVALID_CREDENTIAL", "Unknown credential");
    if (!(Math.abs(Number(timestamp) - this.seconds) <= this.#settings.toleratedSkewSeconds)) {
      throw keyError(400, "QUERY_TIME_OUT", "Query out of time");
    }
    const hash = bytesToHex(sha1(`${applicationSecret}+${consumerKey}+${method}+${url.href}+${body}+${timestamp}`));
    if (headers["x-ovh-signature"] !== `$1$${hash}`) throw keyError(400, "INVALID_SIGNATURE", "Invalid signature");
  }

  #issue(prefix: string, lifeMs: number): string {
    const token = `token-secret-${randomHex(() => this.#site.random(), 12)}`;
    this.#expiries.set(prefix + token, this.#nowMs() + lifeMs);
    return token;
  }

  #nowMs(): number {
    return this.#site.clock.now() + this.#settings.clockAheadMs;
  }
}

function keyError(status: 400 | 403, errorCode: string, message: string): ApiError {
  return new ApiError(status, message, { errorCode, httpCode: status === 400 ? "400 Bad Request" : "403 Forbidden" });
}
