import { type Context, Hono } from "hono";
import { csrf } from "hono/csrf";
import { mayRead, signIn, signOut } from "../auth.ts";
import { readOverview } from "../overview.ts";
import { deadline, type Site } from "../site.ts";
import { dashboard } from "./dashboard.ts";
import { type Html, PAGE_HEADERS, signInPage } from "./frame.ts";

/** Signing in is a form, since a Lambda Function URL renames the header that makes a browser ask for a password. */
export function pageRoutes(site: Site): Hono {
  const { name } = site.config.cluster;
  const show = (context: Context, page: Html, status: 200 | 401): Response | Promise<Response> =>
    context.html(page, status, PAGE_HEADERS);
  return new Hono()
    .get("/", async (context) => {
      if (!mayRead(site, context)) return show(context, signInPage(name, false), 401);
      const view = { range: context.req.query("range"), live: context.req.query("live") !== "off" };
      return show(context, dashboard(await readOverview(site, deadline(site)), view), 200);
    })
    .post("/", csrf(), async (context) => {
      const token = new URLSearchParams(await context.req.text()).get("token");
      if (token === null) signOut(site, context);
      else if (!signIn(site, context, token.trim())) return show(context, signInPage(name, true), 401);
      return context.redirect("?", 303);
    });
}
