import { brotliCompressSync, gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { sharedGateway } from "../../support/gateway.ts";
import { payload } from "../../support/payloads.ts";

it.each([
  ["gzip", gzipSync, { "content-encoding": "gzip" }],
  ["gzip", gzipSync, {}],
  ["br", brotliCompressSync, { "content-encoding": "br" }],
])("says that an event is compressed with %s", async (name, compress, headers) => {
  const tenant = await sharedGateway().tenant();
  const sent = await tenant.send("Notification", compress(JSON.stringify(payload("Notification"))), { headers });
  expect(sent.text).toContain(`is compressed (${name})`);
});
