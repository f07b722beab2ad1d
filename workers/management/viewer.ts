// What a viewer's key is shown. Nobody can tell which part of a URL, a command or a receiver's reply is a credential, so
// it gets none of them. Fields are known by name, wherever they stand, and a new route is covered with no more said.
import { preprocessorHook } from "../../shared/core/inbound/preprocessor.ts";
import { parseUrl } from "../../shared/core/network/url.ts";
import { scrubberOf } from "../../shared/core/privacy/scrub.ts";
import { secretsOf } from "../../shared/platform/tenancy/secrets.ts";
import type { TenantConfig } from "../../shared/protocol/config.ts";
import { REDACTED } from "../../shared/protocol/redacted.ts";
import { isObject } from "../../shared/util/json/raw.ts";

/** A handler's fields that may be any text. So may headers, which an MCP server has too. */
const FREE_FIELDS = new Set(["command", "args", "options", "input", "source"]);
/** What a receiver or a command said, which often repeats the request. */
const REPLY_FIELDS = new Set(["reply", "response", "stdout", "stderr"]);
/** What an agent sent. Its URLs stay whole, since reading it is what the key is for. */
const EVENT_FIELDS = new Set(["payload", "nativePayload", "rewrittenPayload", "excerpt"]);

/** All that follows a URL's host. Its last character is not the punctuation of a sentence around it. */
const PAST_THE_HOST = /(:\/\/[^\s/?#"\\]+)[/?#][^\s"\\]*[^\s"\\.,;)']/g;
/** Where a redirect leads, which may be a path alone. */
const REDIRECT_TARGET = /(?<=it points to )\S+[^\s.]/;
/** A shorter path is one like `/events`, which turns up in ordinary text. */
const MIN_SECRET_PATH_CHARS = 16;

export function forViewer(body: unknown, config: TenantConfig): unknown {
  const scrub = scrubberOf([...secretsOf(config), ...pathsOf(config)]);

  function shown(value: unknown, path: string[]): unknown {
    if (Array.isArray(value)) return value.map((item) => shown(item, path));
    if (isObject(value)) {
      const members = Object.entries(value).map(([name, member]) => {
        // A change names its field in `path`, and holds the values apart from that.
        const isChanged = typeof value.path === "string" && (name === "before" || name === "after");
        return [name, shown(member, isChanged ? String(value.path).split(/[.[]/) : [...path, name])];
      });
      return Object.fromEntries(members);
    }
    const name = path.at(-1) ?? "";
    if (typeof value !== "string" || value === "" || /cursor$/i.test(name)) return value;

    if (REPLY_FIELDS.has(name) || isFreeText(path)) return REDACTED;
    // A URL as it was typed may hold a space, at which the search in text would stop.
    const text = (name === "url" && parseUrl(value)?.href) || value;
    return scrub(EVENT_FIELDS.has(name) ? text : withHostsOnly(text), Number.POSITIVE_INFINITY);
  }

  return shown(body, []);
}

function isFreeText(path: string[]): boolean {
  return path.some((name, index) => name === "headers" || (path[index - 1] === "handler" && FREE_FIELDS.has(name)));
}

function withHostsOnly(text: string): string {
  return text.replace(REDIRECT_TARGET, REDACTED).replace(PAST_THE_HOST, `$1/${REDACTED}`);
}

/** The paths and queries of the tenant's URLs. An event holds one when, say, an agent edits the policy. */
function pathsOf(config: TenantConfig): string[] {
  const hooks = config.hooks.concat(preprocessorHook(config) ?? []);
  return [...hooks.map(({ handler }) => handler), ...config.mcpServers]
    .flatMap((holder) => ("url" in holder && parseUrl(holder.url)) || [])
    .map(({ pathname, search }) => pathname + search)
    .filter((path) => path.length >= MIN_SECRET_PATH_CHARS);
}
