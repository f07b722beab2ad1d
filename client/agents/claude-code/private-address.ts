import { addressFault } from "../../../shared/core/network/address.ts";

const LOOPBACK = "127.0.0.0/8,::1/128";

/** The client calls no http hook at such an address. */
export function isPrivateAddress(url: string): boolean {
  return Boolean(addressFault(url, LOOPBACK));
}
