import { HEADER } from "../../../protocol/headers.ts";
import type { SessionFacts } from "../../../protocol/session.ts";

/** Every command that `install` writes holds this word. */
export const FORWARDER_MARK = "hookyard-forwarder";

const EVENT_URL = /\/v1\/events\/claude-code\/\w+(\?|$)/;

/** Whether `install` wrote this handler. One that somebody wrote by hand is theirs to keep. */
export function isInstalled(handler: unknown): boolean {
  const { headers, command, args } = Object(handler);
  return Object.hasOwn(Object(headers), HEADER.forwarders) || String([command, args]).includes(FORWARDER_MARK);
}

/** Whether a handler, straight from a settings file, posts its events to a gateway's own route. */
export function postsToGateway(handler: unknown): boolean {
  const { url } = Object(handler);
  return typeof url === "string" && EVENT_URL.test(url);
}

/** For a repository's forwarders, which nothing rewrites. */
export const STALE_NOTICE =
  'Hookyard\'s forwarders are stale: the hooks have changed since they were written. Run "hookyard install claude-code" again.';

/** What a device's forwarders send in place of a plan's digest, since the device rewrites them. */
export const KEPT_UP_TO_DATE = "local";

/** What the forwarders of `install --managed` send there, since they serve any hooks. */
export const MANAGED = "managed";

/** The part of a plan's digest that leaves out which gates are closed, for forwarders that close them all. */
export function digestWithoutGates(digest: string): string {
  return digest.replace(/\..*/, "");
}

/** What a forwarder says of its session. */
export function factsIn(headers: Headers): SessionFacts {
  const stated = (name: string): string | undefined => headers.get(name) || undefined;
  return {
    projectRoot: stated(HEADER.projectRoot),
    home: stated(HEADER.home),
    headless: stated(HEADER.entrypoint)?.startsWith("sdk-"),
  };
}
