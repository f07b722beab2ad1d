// How every client connection finds its proxy. The agent SDK also runs where there is no Node, and most machines have
// no proxy, so this file imports nothing, and loads a library only for a request that needs it.
import type { Agent, AgentOptions } from "node:http";

type Variables = Record<string, string | undefined>;

export const USER_AGENT = "Hookyard";

const LOOPBACK = /^(127(\.\d+){3}|\[::1\]|\[::ffff:7f..:\w+\]|0\.0\.0\.0|(.+\.)?localhost\.?)$/;
const NO_PROXY_ENTRY = /^(?:\*?\.)?(?<host>\[.*\]|[^:]*|.*:.*:.*)(?::(?<port>\d+))?$/;

export function isOnThisMachine({ hostname }: URL): boolean {
  return LOOPBACK.test(hostname);
}

/** The proxy that the environment names for a URL, by curl's rules, except that loopback never has one. */
export function proxyFor(target: string | URL, env: Variables = globalThis.process?.env ?? {}): URL | undefined {
  const url = new URL(target);
  const isSecure = url.protocol === "https:" || url.protocol === "wss:";
  const name = isSecure ? "HTTPS_PROXY" : "HTTP_PROXY";
  const value = variable(env, name);
  if (!value || isOnThisMachine(url)) return undefined;

  const exempt = variable(env, "NO_PROXY")
    .toLowerCase()
    .split(/[\s,]+/);
  if (exempt.some((entry) => covers(entry, url.hostname, url.port || (isSecure ? "443" : "80")))) return undefined;

  const address = value.includes("://") ? value : `http://${value}`;
  // The value may hold a password, so the message leaves it out.
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    throw new Error(`${name} must name an HTTP proxy, as in http://proxy.example.com:3128.`);
  }
  return new URL(address);
}

export function hasProxy(): boolean {
  return ["HTTP_PROXY", "HTTPS_PROXY"].some((name) => variable(process.env, name));
}

const agents = new Map<string, Agent>();

/** The `agent` option of `node:http`, `node:https` and `ws`. Without a proxy, a request gets its own connection. */
export function agentFor(target: string | URL, kind: "request" | "websocket" = "request"): Agent | false {
  const proxy = proxyFor(target);
  if (!proxy) return false;

  const needsTunnel = kind === "websocket" || new URL(target).protocol === "https:";
  const key = `${needsTunnel} ${proxy}`;
  const agent = agents.get(key) ?? proxyAgent(proxy, needsTunnel);
  agents.set(key, agent);
  return agent;
}

/** A pool of connections of the caller's own, with or without a proxy. */
export function poolFor(target: string, options: AgentOptions): Agent {
  const proxy = proxyFor(target);
  const isSecure = new URL(target).protocol === "https:";
  if (proxy) return proxyAgent(proxy, isSecure, options);
  return new (process.getBuiltinModule(isSecure ? "node:https" : "node:http") as typeof import("node:http")).Agent(
    options,
  );
}

/** Proxies tend to allow tunnels to port 443 alone, so a plain request does without one. */
function proxyAgent(proxy: URL, needsTunnel: boolean, options: AgentOptions = {}): Agent {
  if (!needsTunnel)
    return new (load<typeof import("http-proxy-agent")>("http-proxy-agent").HttpProxyAgent)(proxy, options);
  const { HttpsProxyAgent } = load<typeof import("https-proxy-agent")>("https-proxy-agent");
  return new HttpsProxyAgent(proxy, { ...options, headers: { "User-Agent": USER_AGENT } });
}

/** The options of a `ws` connection to the gateway. */
export function socketOptions(
  url: string,
  headers: Record<string, string>,
): { agent: Agent | undefined; headers: Record<string, string>; closeTimeout: number } {
  // workerd may keep the connection long after its closing frame, and `close` is not reported until one side ends it.
  const closeTimeout = 200;
  return {
    agent: agentFor(url, "websocket") || undefined,
    headers: { "user-agent": USER_AGENT, ...headers },
    closeTimeout,
  };
}

const dispatchers = new Map<string, import("undici").ProxyAgent>();

/** `fetch`, through the URL's proxy if it has one. */
export async function proxiedFetch(url: string, init?: RequestInit): Promise<Response> {
  const proxy = proxyFor(url)?.href;
  if (!proxy) return fetch(url, init);

  const undici = load<typeof import("undici")>("undici");
  const dispatcher = dispatchers.get(proxy) ?? new undici.ProxyAgent({ uri: proxy, proxyTunnel: false });
  dispatchers.set(proxy, dispatcher);
  // The package's types and Node's describe the same classes.
  return undici.fetch(url, { ...(init as object), dispatcher }) as Promise<unknown> as Promise<Response>;
}

function variable(env: Variables, name: string): string {
  return (env[name.toLowerCase()] || env[name] || "").trim();
}

/** An entry of NO_PROXY is `*`, a range, or a host with its subdomains and perhaps a port. */
function covers(entry: string, hostname: string, port: string): boolean {
  const bare = (host: string): string => host.replace(/^\[|\]$|\.$/g, "");
  if (entry === "*") return true;
  if (entry.includes("/")) return isInRange(bare(hostname), entry);

  const { host, port: only = port } = NO_PROXY_ENTRY.exec(entry)?.groups ?? {};
  return !!host && only === port && `.${bare(hostname)}`.endsWith(`.${bare(host)}`);
}

function isInRange(address: string, range: string): boolean {
  const ipaddr = load<typeof import("ipaddr.js")>("ipaddr.js");
  if (!ipaddr.isValid(address) || !ipaddr.isValidCIDR(range)) return false;
  const [parsed, cidr] = [ipaddr.parse(address), ipaddr.parseCIDR(range)];
  return parsed.kind() === cidr[0].kind() && parsed.match(cidr);
}

/** Out of a bundler's sight. */
function load<Module>(name: string): Module {
  return process.getBuiltinModule("node:module").createRequire(import.meta.url)(name);
}
