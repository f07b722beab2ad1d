import { expect, it } from "vitest";
import { proxyFor } from "../../client/base/proxy.ts";

const PROXIES = { HTTP_PROXY: "plain:1", HTTPS_PROXY: "http://upper:2", https_proxy: "http://lower:3" };

it.each([
  ["http://a.example", "", "plain:1"],
  ["wss://a.example", "", "lower:3"],
  ["https://a.example", "*", undefined],
  ["https://a.example", "b.example, .EXAMPLE", undefined],
  ["https://a.example", "*.example", undefined],
  ["https://notexample", "example", "lower:3"],
  ["https://a.example", "a.example:443", undefined],
  ["https://a.example:8443", "a.example:443", "lower:3"],
  ["http://10.1.2.3", "10.0.0.0/8", undefined],
  ["http://11.1.2.3", "10.0.0.0/8,fd00::/8", "plain:1"],
  ["http://[fd00::1]", "fd00::1", undefined],
  ["http://[fd00::1]:81", "[fd00::1]:81", undefined],
  ["http://localhost:8787", "", undefined],
  ["http://127.1", "", undefined],
  ["http://[::1]", "", undefined],
  ["http://127.0.0.1.example", "", "plain:1"],
])("sends %s, with NO_PROXY=%s, through %s", (url, NO_PROXY, host) => {
  expect(proxyFor(url, { ...PROXIES, NO_PROXY })?.host).toBe(host);
});

it("refuses a proxy that does not speak HTTP", () => {
  expect(() => proxyFor("https://a.example", { HTTPS_PROXY: "socks5://p:1080" })).toThrow(/HTTPS_PROXY must name/);
});
