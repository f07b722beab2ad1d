// How the Workers' own requests leave this machine. workerd cannot use a proxy, so where the environment names one,
// it hands each request to a relay in this process, which applies the same address rules.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http, {
  type IncomingHttpHeaders,
  type IncomingMessage,
  type RequestOptions,
  type ServerResponse,
} from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { rootCertificates } from "node:tls";
import type { WorkerOptions } from "miniflare";
import { addressFault, isLoopbackUrl } from "../../shared/core/network/address.ts";
import { agentFor, hasProxy, proxyFor } from "../base/proxy.ts";
import { bracketed } from "./address.ts";
import { newSecret } from "./secrets.ts";

/** Carries the secret that admits a request to the relay and stands for its allowed ranges. */
const PASS_HEADER = "hookyard-relay-pass";
/** workerd's `HttpOptions.Style` that puts the whole URL in the request line. */
const PROXY_STYLE = 1;

type Service = NonNullable<WorkerOptions["outboundService"]>;

export interface Outbound {
  /** A service that reaches public addresses and these ranges. It judges a name by what that resolves to. */
  reaching(ranges: readonly string[]): Service;
  close(): void;
}

export async function openOutbound(): Promise<Outbound> {
  const tlsOptions = { trustBrowserCas: true, trustedCertificates: trustedCertificates() };
  if (hasProxy()) return startRelay();
  return { reaching: (ranges) => ({ network: { allow: ["public", ...ranges], tlsOptions } }), close: () => {} };
}

async function startRelay(): Promise<Outbound> {
  // A variable that names no HTTP proxy stops the start, and not each hook.
  for (const scheme of ["http", "https"]) proxyFor(`${scheme}://example.com`);

  const rangesByPass = new Map<unknown, string>();
  const options = { requestTimeout: 0, keepAliveTimeout: 0, requireHostHeader: false };
  const server = http.createServer(options, (request, response) => {
    const ranges = rangesByPass.get(request.headers[PASS_HEADER]);
    if (ranges === undefined) response.writeHead(403).end();
    // The Worker then sees what it would without a relay: a connection that failed.
    else relay(request, response, ranges).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    reaching(ranges): Service {
      const pass = newSecret();
      rangesByPass.set(pass, ranges.join(","));
      const injectRequestHeaders = [{ name: PASS_HEADER, value: pass }];
      return { external: { address, http: { style: PROXY_STYLE, injectRequestHeaders } } };
    },
    close: () => server.close().closeAllConnections(),
  };
}

async function relay(request: IncomingMessage, response: ServerResponse, ranges: string): Promise<void> {
  const url = new URL(request.url ?? "");
  const abandoned = new AbortController();
  response.on("close", () => response.writableFinished || abandoned.abort());

  const outgoing = (url.protocol === "https:" ? https : http).request(url, {
    ...(await routeTo(url, ranges)),
    method: request.method,
    headers: { ...endToEnd(request.headers), host: url.host },
    signal: abandoned.signal,
  });
  request.pipe(outgoing.on("error", () => response.destroy()));
  const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
  response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers)).flushHeaders();
  await pipeline(answer, response);
}

/** Through the proxy, or straight to an address that was checked. Throws if the rules leave no way. */
async function routeTo(url: URL, ranges: string): Promise<RequestOptions> {
  const urlOf = ({ address }: LookupAddress): string => `http://${bracketed(address)}`;
  // Behind a proxy, this machine often cannot resolve outside names at all.
  const found = await lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true }).catch(() => []);
  const allowed = found.filter((each) => addressFault(urlOf(each), ranges) === undefined);

  const agent = !found.some((each) => isLoopbackUrl(urlOf(each))) && agentFor(url);
  // The proxy picks the address itself, so all of them must pass.
  if (agent && allowed.length === found.length) return { agent };
  if (agent || allowed.length === 0) throw new Error(`${url.hostname} has no allowed address.`);
  return { agent: false, autoSelectFamily: true, lookup: (_, __, done) => done(null, allowed) } as RequestOptions;
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const { [PASS_HEADER]: _, connection, "keep-alive": __, "transfer-encoding": ___, ...rest } = headers;
  return rest;
}

/** The authorities that workerd would not find by itself. On Windows it does not read the system's. */
function trustedCertificates(): string[] {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  return [...(process.platform === "win32" ? rootCertificates : []), ...(file ? extraCertificates(file) : [])];
}

function extraCertificates(file: string): string[] {
  const fault = (what: string): Error =>
    new Error(`NODE_EXTRA_CA_CERTS names ${file}, which ${what}. Point it at a PEM file, or unset it.`);
  let text: string;
  try {
    text = readFileSync(file, "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw fault(code === "ENOENT" ? "does not exist" : `cannot be read (${code})`);
  }

  const certificates = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  if (!certificates) throw fault("holds no certificate");
  return certificates;
}
