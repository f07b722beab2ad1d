import { expect, it, onTestFinished } from "vitest";
import { startServe } from "../support/gateway.ts";
import { followGuide } from "../support/guides.ts";
import { startReceiver } from "../support/receiver.ts";

it("feed-a-siem.md", async () => {
  const { home, stop } = await startServe();
  onTestFinished(stop);
  const [splunk, slack] = [await startReceiver({ text: "Success", code: 0 }), await startReceiver("ok")];
  const replace = { "https://splunk.example.com:8088": splunk.url, "https://hooks.slack.com": slack.url };
  await followGuide("docs/guides/feed-a-siem.md", { home, replace, env: { HEC_TOKEN: "the-collector-token" } });

  const [{ path, headers, json }] = await splunk.received();
  expect([path, headers.authorization]).toEqual(["/services/collector/event", "Splunk the-collector-token"]);
  expect(json.event).toMatchObject({ verdict: "block", decidedBy: { name: "starter/secret-files" } });
  expect((await slack.received())[0].json.text).toMatch(/^Blocked Bash .* cat \.env · starter\/secret-files: .* trc_/);
});
