import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { addressFault, isLoopbackUrl } from "../../shared/core/network/address.ts";
import { urlIsAllowed, urlPatternFault } from "../../shared/core/network/url-patterns.ts";

const LOOPBACK_HOSTS = [
  ...["127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.1.", "%31%32%37.0.0.1", "１２７.0.0.1"],
  ...["127.9.9.9", "[::1]", "[0:0:0:0:0:0:0:1]", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]"],
  ...["localhost", "LOCALHOST.", "app.localhost"],
];
const OTHER_HOSTS = [
  ...["0", "10.1.2.3", "100.64.0.1", "169.254.1.1", "172.31.255.255", "192.168.0.1", "224.0.0.1", "255.255.255.255"],
  ...["[::]", "[fd00::1]", "[fe80::1]", "[::ffff:10.0.0.1]", "[::10.0.0.1]", "[64:ff9b::a00:1]", "[2002:a00:1::]"],
];
const PUBLIC_HOSTS = [
  "example.com",
  "localhost.example.com",
  "mylocalhost",
  "172.32.0.1",
  "[2600::1]",
  "[::ffff:b00:1]",
];

describe("addresses", () => {
  it.each(LOOPBACK_HOSTS)("%s is loopback, and passes only where loopback is allowed", (host) => {
    const url = `http://${host}:8080/check`;
    expect(isLoopbackUrl(url)).toBe(true);
    expect(addressFault(url, undefined)).toMatch(/loopback address.*on a device/);
    expect(addressFault(url, "127.0.0.0/8, ::1/128")).toBeUndefined();
  });

  it.each(OTHER_HOSTS)("%s is refused, until the range that the message names is allowed", (host) => {
    const url = `http://${host}/`;
    const range = /--allow-network (\S+)`/.exec(addressFault(url, "127.0.0.0/8,::1/128"))[1];
    expect(isLoopbackUrl(url)).toBe(false);
    expect(addressFault(url, range)).toBeUndefined();
  });

  it.each(PUBLIC_HOSTS)("%s passes", (host) => {
    expect(addressFault(`https://${host}/`, "")).toBeUndefined();
    expect(isLoopbackUrl(`https://${host}/`)).toBe(false);
  });

  it("on Cloudflare, wants a name in place of a public address", () => {
    expect(addressFault("https://172.32.0.1/", undefined)).toMatch("DNS name");
    expect(addressFault("https://[2600::1]/", undefined)).toMatch("DNS name");
    expect(addressFault("https://example.com/", undefined)).toBeUndefined();
  });

  it("allows a range and nothing beside it", () => {
    expect(addressFault("http://10.1.255.255/", "10.1.0.0/16")).toBeUndefined();
    expect(addressFault("http://10.2.0.0/", "10.1.0.0/16")).toMatch("private address");
  });

  it("refuses what is not a URL", () => {
    expect(addressFault("example.com", undefined)).toMatch("Not a valid URL");
  });
});

describe("allowedHttpHookUrls", () => {
  it.each([
    ["*", "http://a.example:81/x?y", true],
    ["https://a.example", "https://a.example/any/path?q", true],
    ["https://a.example", "http://a.example/", false],
    ["https://a.example", "https://a.example.other.example/", false],
    ["https://a.example/", "https://a.example", true],
    ["https://a.example/", "https://a.example/x", false],
    ["https://a.example/x", "https://a.example/x?q=1", false],
    ["https://a.example/x*", "https://a.example/x?q=1", true],
    ["https://a.example/X", "https://a.example/x", false],
    ["https://a.example/x/*", "https://a.example/x/../y", false],
    ["https://a.example/é/*", "https://a.example/%C3%A9/1", true],
    ["https://a.example/ab*ba", "https://a.example/aba", false],
    ["HTTPS://A.Example/*", "https://a.example/x", true],
    ["https://bücher.example", "https://bücher.example/x", true],
    ["https://a.example:443", "https://a.example/", true],
    ["http://localhost", "http://localhost:8080/", false],
    ["http://localhost:*", "http://localhost:8080/x", true],
    ["http://[::1]:*", "http://[::1]:8080/x", true],
    ["http://*", "http://a.example:8080/x", true],
    ["*://a.example", "http://a.example/", true],
    ["https://*.a.example/*", "https://x.y.a.example/z", true],
    ["https://*.a.example/*", "https://b.example/.a.example/", false],
    ["https://a.example:*", "https://a.example:1@b.example/", false],
    ["a.example/*", "https://a.example/x", false],
  ])("%s against %s gives %s", (pattern, url, allowed) => {
    expect(urlIsAllowed(url, [pattern])).toBe(allowed);
  });

  it("refuses everything when the list is empty", () => {
    expect(urlIsAllowed("https://a.example/", [])).toBe(false);
  });

  it("points out a pattern with no scheme", () => {
    expect(urlPatternFault("a.example/*")).toMatch("Write a scheme");
    expect(urlPatternFault("https://a.example/*")).toBeUndefined();
  });

  it("finishes on a pattern that would make a regular expression backtrack", () => {
    expect(urlIsAllowed(`https://a.example/${"a".repeat(2000)}`, [`https://a.example/${"*a".repeat(900)}*b`])).toBe(
      false,
    );
  });

  it("matches wildcards as a regular expression would", () => {
    const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
    const property = fc.property(text("a", "b", "*"), text("a", "b"), (pattern, path) => {
      const expected = new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(path);
      expect(urlIsAllowed(`https://h.example/${path}`, [`https://h.example/${pattern}`])).toBe(expected);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
