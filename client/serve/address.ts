import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import ipaddr from "ipaddr.js";
import { hasCode } from "../base/files.ts";

const LOOPBACK_RANGES = ["127.0.0.0/8", "::1/128"];

/** Resolves the host and tries the port, because workerd reports a failure to listen as a crash. */
export async function listenableAddress(host: string, port: number): Promise<{ host: string; port: number }> {
  try {
    const { address } = await lookup(host === "localhost" ? "127.0.0.1" : host.replace(/^\[(.*)\]$/, "$1"));
    const probe = createServer().listen(port, address);
    await once(probe, "listening");
    const chosen = (probe.address() as AddressInfo).port;
    await once(probe.close(), "close");
    return { host: address, port: chosen };
  } catch (error) {
    if (hasCode(error, "EADDRINUSE")) {
      throw new Error(`Port ${port} on ${host} is in use. Stop what listens there, or choose another with --port.`);
    }
    if (hasCode(error, "EACCES")) throw new Error(`You may not listen on port ${port}. Choose another with --port.`);
    throw new Error(`"${host}" is not an address of this machine. Choose another with --host.`, { cause: error });
  }
}

/** An address as it stands before a port. */
export function bracketed(address: string): string {
  return address.includes(":") ? `[${address}]` : address;
}

/** The host at which this machine reaches a listener on that address. */
export function dialable(address: string): string {
  return ipaddr.process(address).range() === "unspecified" ? "127.0.0.1" : bracketed(address);
}

/** The ranges that hooks may reach besides public addresses. Whoever can call a loopback gateway has loopback already. */
export function allowedRanges(listenAddress: string, asked: readonly string[]): string[] {
  const onLoopback = ipaddr.process(listenAddress).range() === "loopback";
  return [...(onLoopback ? LOOPBACK_RANGES : []), ...asked];
}

export function checkRange(range: string): void {
  if (ipaddr.IPv4.isValidCIDRFourPartDecimal(range) || ipaddr.IPv6.isValidCIDR(range)) return;
  throw new Error(`--allow-network takes a range such as 10.0.0.0/8, or 10.1.2.3/32 for one address, not "${range}".`);
}
