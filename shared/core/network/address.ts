import ipaddr from "ipaddr.js";
import { Lru } from "../../util/lru.ts";
import { parseUrl } from "./url.ts";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

const LOOPBACK = [ipaddr.parse("127.0.0.1"), ipaddr.parse("::1")];
/** No IPv6 address outside this range is public, whatever IPv4 address its low bits spell. */
const GLOBAL_UNICAST = ipaddr.parseCIDR("2000::/3");

const RANGE_NAMES: Record<string, string> = {
  loopback: "loopback",
  private: "private",
  uniqueLocal: "private",
  carrierGradeNat: "private",
  linkLocal: "link-local",
  multicast: "multicast",
};

const NEEDS_NAME = "Cloudflare does not let a Worker call an IP address. Give it a DNS name, and use that in the URL.";

/** Every call of a hook asks, and parsing addresses costs more than signing the request. Weighed in characters. */
const faults = new Lru<string, { fault: string | undefined }>(1_000_000);

/**
 * Why a tenant's URL may not be called, if it may not. `allowNetwork` lists CIDR ranges, separated by commas,
 * and is missing only on Cloudflare.
 * This judges what the URL itself says, to give a clear message. The runtime judges what a name resolves to.
 */
export function addressFault(url: string, allowNetwork: string | undefined): string | undefined {
  const key = `${allowNetwork} ${url}`;
  const known = faults.get(key);
  if (known) return known.fault;

  const fault = findFault(url, allowNetwork);
  faults.set(key, { fault }, key.length);
  return fault;
}

function findFault(url: string, allowNetwork: string | undefined): string | undefined {
  const host = hostOf(url);
  if (host === undefined) return "Not a valid URL. Write one that starts with https:// or http://.";

  const addresses = addressesOf(host);
  const [first] = addresses;
  if (!first || addresses.some((address) => isListed(address, allowNetwork))) return undefined;
  if (isPublic(first)) return allowNetwork === undefined ? NEEDS_NAME : undefined;

  const kind = RANGE_NAMES[first.range()] ?? "reserved";
  const range = `${first}/${first.kind() === "ipv4" ? 32 : 128}`;
  const onDevice = kind === "loopback" ? "run the hook on a device, " : "";
  return (
    `${host} is a ${kind} address, and this gateway calls only public ones. ` +
    `Use a public URL, ${onDevice}or start your own gateway with \`hookyard serve --allow-network ${range}\`.`
  );
}

/** Whether a URL means the machine that calls it. */
export function isLoopbackUrl(url: string): boolean {
  return addressesOf(hostOf(url) ?? "").some((address) => address.range() === "loopback");
}

/** The URL parser turns every spelling of an address, such as `0x7f.1` or `2130706433`, into the usual one. */
function hostOf(url: string): string | undefined {
  return parseUrl(url)?.hostname;
}

/** The addresses that a host stands for without asking DNS. */
function addressesOf(host: string): Address[] {
  if (/(?:^|\.)localhost\.?$/.test(host)) return LOOPBACK;

  const literal = host.startsWith("[") ? host.slice(1, -1) : host;
  return ipaddr.isValid(literal) ? [ipaddr.process(literal)] : [];
}

function isPublic(address: Address): boolean {
  return address.range() === "unicast" && (address.kind() === "ipv4" || address.match(GLOBAL_UNICAST));
}

function isListed(address: Address, allowNetwork = ""): boolean {
  return allowNetwork
    .split(",")
    .map((range) => range.trim())
    .filter((range) => ipaddr.isValidCIDR(range))
    .map((range) => ipaddr.parseCIDR(range))
    .some((range) => range[0].kind() === address.kind() && address.match(range));
}
