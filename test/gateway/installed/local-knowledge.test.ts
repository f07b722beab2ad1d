import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { HEADER } from "../../../shared/protocol/headers.ts";
import { deny, permission } from "../../support/answers.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { installedFor, type TestInstalledDevice } from "../../support/installed-device.ts";
import { bash } from "../../support/payloads.ts";
import { startReceiver } from "../../support/receiver.ts";
import { scratchDir } from "../../support/scratch.ts";

/** Only judged, and never run. */
async function decisionOn(device: TestInstalledDevice, cwd: string, tool: string, input: string) {
  const call =
    tool === "Bash" ? bash(input, { cwd }) : bash("", { cwd, tool_name: tool, tool_input: { file_path: input } });
  const headers = { [HEADER.projectRoot]: cwd, [HEADER.home]: device.home };
  return (await device.send("PreToolUse", call, { headers })).json?.hookSpecificOutput?.permissionDecision ?? "none";
}

function linkedProject() {
  const root = scratchDir({ "secrets/key": "", "src/a": "" });
  symlinkSync("secrets", join(root, "notes"));
  symlinkSync("secrets/new", join(root, "dangling"));
  symlinkSync("loop", join(root, "loop"));
  return root;
}

describe.concurrent("a path through a symbolic link", () => {
  it("meets a rule for the file that it leads to", async (context) => {
    const { tenant, device } = await installedFor(context);
    await tenant.hook({ handler: { type: "rule", touches: "./secrets/**", except: { touches: "./notes/**" } } });
    await tenant.hook({ handler: { type: "rule", touches: "./private/**" } });
    const root = linkedProject();
    const alias = join(scratchDir(), "alias");
    symlinkSync(root, alias);
    await device.linkIs("connected");
    await context.expect.poll(() => decisionOn(device, root, "Read", `${root}/secrets/key`)).toBe("deny");

    for (const [cwd, tool, input, expected] of [
      [root, "Read", `${root}/notes/key`, "deny"],
      [root, "Write", `${root}/notes/not/there/yet`, "deny"],
      [root, "Write", `${root}/dangling`, "deny"],
      [root, "Read", `${alias}/secrets/key`, "deny"],
      [alias, "Read", `${root}/secrets/key`, "deny"],
      [root, "Bash", "cat notes/*", "deny"],
      [root, "Bash", "rm notes/key", "deny"],
      [root, "Bash", "rm dangling", "none"],
      [root, "Read", `${root}/loop/a`, "none"],
      [alias, "Read", `${alias}/src/a`, "none"],
    ] as const) {
      expect(await decisionOn(device, cwd, tool, input), `${tool} ${input}`).toBe(expected);
    }
  });

  it("meets an `if` rule, also of a hook that the gateway runs", async (context) => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({ if: "Write(secrets/**)", handler: (await startReceiver(deny())).handler });
    const { device } = await installedFor(context, tenant);
    const root = linkedProject();

    expect(await decisionOn(device, root, "Write", `${root}/notes/key`)).toBe("deny");
    expect(await decisionOn(device, root, "Write", `${root}/src/a`)).toBe("none");
  });
});

describe.concurrent("the device's own guard", () => {
  it.for([
    ["judges", false],
    ["relays", true],
  ] as const)("asks before a call reaches Hookyard's keys or state, where it %s", async ([, ingestOnly], context) => {
    const tenant = await sharedGateway().tenant();
    await tenant.hook({
      handler: (await startReceiver(({ text }) => (text.includes('"cat ') ? permission("allow") : undefined))).handler,
    });
    await tenant.hook({ handler: { type: "rule", runs: "hookyard uninstall" } });
    const { device } = await installedFor(context, tenant, { ingestOnly });
    const root = scratchDir();
    symlinkSync(device.folder, join(root, "innocent"));

    for (const [tool, input, expected] of [
      ["Read", `${device.folder}/connection.json`, "ask"],
      ["Read", `${root}/innocent/connection.json`, "ask"],
      ["Write", `${device.home}/.hookyard/trust/new.json`, "ask"],
      ["Bash", "cat ~/.hookyard/profile.json", "ask"],
      ["Bash", "cd ~ && tar cf /tmp/x .hook*", "ask"],
      ["Bash", "hookyard pause", "ask"],
      ["Bash", "npx -y hookyard@latest traces", "ask"],
      ["Bash", "hookyard uninstall", "deny"],
      ["Bash", "hookyard --help", "none"],
      ["Bash", "git commit -m 'hookyard pause'", "none"],
      ["Bash", "$EDITOR $file", "none"],
      ["Bash", 'rm -rf "$dir"', "none"],
      ["Bash", "ls ~", "none"],
      ["Bash", "cat README.md", "allow"],
    ] as const) {
      expect(await decisionOn(device, root, tool, input), `${tool} ${input}`).toBe(expected);
    }
  });
});
