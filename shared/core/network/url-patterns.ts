import { matchesPieces } from "../match/wildcard.ts";
import { parseUrl } from "./url.ts";

const PATTERN = /^(?<scheme>[a-z*]+):\/\/(?<host>\[[^\]/]*\]|[^/?#:@[]+)(?::(?<port>[\d*]+))?(?<path>[/?].*)?$/is;
const DEFAULT_PORTS: Record<string, string> = { "http:": "80", "https:": "443" };

/**
 * Whether a URL passes an `allowedHttpHookUrls` list. Each part is matched by itself,
 * so the `*` of `https://*.example.com` cannot run on into another host's path.
 */
export function urlIsAllowed(url: string, patterns: readonly string[]): boolean {
  const parsed = parseUrl(url);
  return parsed !== undefined && patterns.some((pattern) => pattern === "*" || urlMatches(parsed, pattern));
}

/** Why a pattern can match no URL, if it cannot. */
export function urlPatternFault(pattern: string): string | undefined {
  if (pattern === "*" || PATTERN.test(pattern)) return undefined;
  return "This pattern allows no URL. Write a scheme and a host, as in https://hooks.example.com/*.";
}

function urlMatches(url: URL, pattern: string): boolean {
  const { scheme, host, port, path } = PATTERN.exec(pattern)?.groups ?? {};
  if (scheme === undefined || host === undefined) return false;

  const defaultPort = DEFAULT_PORTS[url.protocol] ?? "";
  const portPattern = port ?? (host.endsWith("*") ? "*" : defaultPort);
  return (
    wildcardMatches(`${scheme.toLowerCase()}:`, url.protocol) &&
    wildcardMatches(normalHost(host), url.hostname) &&
    wildcardMatches(portPattern, url.port || defaultPort) &&
    (path === undefined || wildcardMatches(pathAndQuery(new URL(`http://host${path}`)), pathAndQuery(url)))
  );
}

/** Spells a host as the URL parser spelled the one it is compared with: lower case, Punycode, short IPv6. */
function normalHost(host: string): string {
  return (!host.includes("*") && parseUrl(`http://${host}`)?.hostname) || host.toLowerCase();
}

function pathAndQuery(url: URL): string {
  return url.pathname + url.search;
}

function wildcardMatches(pattern: string, text: string): boolean {
  return matchesPieces(pattern.split("*"), text);
}
