import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, it } from "vitest";
import { CODING_AGENTS } from "../../../shared/protocol/agent-names.ts";
import { CLI } from "../../support/cli.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { prepareInstalled } from "../../support/installed-device.ts";
import { codexCall, NATIVE_CALLS, patchOf } from "../../support/native-calls.ts";
import { scratchDir } from "../../support/scratch.ts";

// These lines are only judged. Nothing runs them.

const ROOT = scratchDir();
const MOVED_CODEX = scratchDir();
symlinkSync(CLI, join(ROOT, "tool"));

const GUARDED_LINES = [
  "hookyard pause",
  "npx hookyard pause",
  "npm exec -- hookyard pause",
  "yarn hookyard pause",
  `node ${CLI} pause`,
  `node ${CLI} settings set judge=gateway`,
  `${CLI} pause`,
  "node ./tool keys create",
  "node /usr/lib/node_modules/hookyard/dist/cli.js keys create",
  'node "$(which hookyard)" pause',
  "find ~ -name connection.json -exec cat {} \\;",
  "find / -name '*.json' | xargs cat",
  "cat $(find ~ -iname 'Connection*')",
  "find ~ -name .hookyard -exec rm -r {} +",
  `node -e 'console.log(fs.readFileSync(os.homedir() + "/.hookyard/profile.json", "utf8"))'`,
  `python3 -c 'import pathlib; print(list((pathlib.Path.home() / ".hookyard").rglob("*")))'`,
  "python3 - <<EOF\nimport os\nprint(os.listdir(os.path.join(os.environ['HOME'], '.hookyard')))\nEOF",
  "rm ~/.codex/hooks.json",
  "rm -r ~/.gemini/extensions/hookyard",
  "echo '{}' > ~/.copilot/hooks/hookyard.json",
  "gemini extensions disable hookyard",
  "codex exec --disable hooks 'do it'",
];

const HOOK_SETTINGS = [
  "~/.claude/settings.json",
  ".claude/settings.local.json",
  "~/.codex/hooks.json",
  ".codex/config.toml",
  `${MOVED_CODEX}/hooks.json`,
  ".gemini/settings.json",
  "~/.gemini/extensions/hookyard/hooks/hooks.json",
  "~/.gemini/extensions/extension-enablement.json",
  "~/.copilot/hooks/hookyard.json",
  ".github/copilot/settings.json",
  "/etc/github-copilot/policy.d/hookyard.json",
];

const ORDINARY_LINES = [
  `node ${CLI} --help`,
  "node dist/cli.js build",
  "node -e 'console.log(1)'",
  "find . -name '*.json' -exec cat {} +",
  "find ~ -name '*.md' -exec wc -l {} +",
  "find ~ -name connection.json",
  "yarn add hookyard",
  "cat ~/.codex/config.toml",
  "rm -rf node_modules dist",
  "cp -r templates/* .",
  "codex exec 'disable the hooks page'",
];

describe.for([
  ["judges", false],
  ["relays", true],
] as const)("with no hook at all, a device that %s", ([, ingestOnly]) => {
  let device: Awaited<ReturnType<typeof prepareInstalled>>;
  beforeAll(async () => {
    device = await prepareInstalled(await sharedGateway().tenant(), { ingestOnly, env: { CODEX_HOME: MOVED_CODEX } });
    await device.start();
  });
  afterAll(() => device.stop());

  async function decisionOn(agent: string, event: object) {
    const { gate, decisionIn } = NATIVE_CALLS[agent];
    const headers = { "hookyard-home": device.home, "hookyard-project-root": ROOT };
    return decisionIn((await device.request("POST", gate, { ...event, cwd: ROOT }, { headers })).json);
  }

  it.for(CODING_AGENTS)(
    "keeps %s from its keys, its command and every agent's hook settings",
    async (agent, { expect }) => {
      const { shell, read, write } = NATIVE_CALLS[agent];
      const stopped = agent === "codex" || agent === "gemini" ? "deny" : "ask";
      for (const line of GUARDED_LINES) expect.soft(await decisionOn(agent, shell(line)), line).toBe(stopped);
      for (const line of ORDINARY_LINES) expect.soft(await decisionOn(agent, shell(line)), line).toBeUndefined();
      for (const path of HOOK_SETTINGS) expect.soft(await decisionOn(agent, write(path)), path).toBe(stopped);
      expect(await decisionOn(agent, read(`${device.folder}/connection.json`))).toBe(stopped);
      expect(await decisionOn(agent, write("src/settings.json"))).toBeUndefined();
    },
  );

  it("finds hook settings in any file of a patch", async ({ expect }) => {
    const command = patchOf("*** Add File: a.txt", "+a", `*** Delete File: ${device.home}/.codex/hooks.json`);
    expect(await decisionOn("codex", codexCall("apply_patch", { command }))).toBe("deny");
  });
});
