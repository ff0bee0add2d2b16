import { sha256 } from "@noble/hashes/sha2";
import { html, raw } from "hono/html";
import { encodeBase64 } from "hono/utils/encode";
import { STYLE } from "./style.ts";

/** The `html` tag escapes whatever is put into it, unless that came from the tag too. */
export type Html = ReturnType<typeof html>;

const REFRESH_SECONDS = 10;

const LOGO =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" width="30" height="30" aria-hidden="true">' +
  '<rect width="32" height="32" rx="8" fill="#1673d1"/><path d="M6 10h5c4 0 1 6 5 6s1 6 5 6h5" fill="none" ' +
  'stroke="#fff" stroke-width="3" stroke-linecap="round"/></svg>';

export const PAGE_HEADERS = {
  "content-security-policy":
    `default-src 'none'; style-src 'sha256-${encodeBase64(sha256(STYLE).slice().buffer)}'; img-src data:; ` +
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
  "referrer-policy": "same-origin",
};

export function heading(cluster: string): Html {
  return html`<h1><span class="brand">${raw(LOGO)}Spillway</span><span class="cluster">${cluster}</span></h1>`;
}

export function frame(title: string, body: Html, live = false): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        ${live && html`<meta http-equiv="refresh" content="${REFRESH_SECONDS}" />`}
        <title>${title} · Spillway</title>
        <link rel="icon" href="data:image/svg+xml,${encodeURIComponent(LOGO)}" />
        ${raw(`<style>${STYLE}</style>`)}
      </head>
      <body>
        ${body}
      </body>
    </html>`;
}

export function signInPage(cluster: string, wasWrong: boolean): Html {
  return frame(
    "Sign in",
    html`<main class="gate">
      <form class="card" method="post">
        ${heading(cluster)}
        <input autocomplete="username" value="${cluster}" hidden />
        <label for="token">Token</label>
        <input id="token" name="token" type="password" autocomplete="current-password" required autofocus />
        ${wasWrong && html`<p class="notice bad" role="alert">That is not a token of this cluster.</p>`}
        <button class="primary">Sign in</button>
        <p class="dim">Use <code>http.readToken</code> or <code>http.token</code> from the config.</p>
      </form>
    </main>`,
  );
}
