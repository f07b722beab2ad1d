import type { CodingAgent } from "../../protocol/agent.ts";

/** Where one agent is told which hooks to run, or to run none. */
interface HookSettings {
  /** Its folder's name, in a home or a project. */
  folder: string;
  /** As a glob within that folder. */
  files: string;
  elsewhere: string[];
}

export const HOOK_SETTINGS: Readonly<Record<CodingAgent, HookSettings>> = {
  "claude-code": {
    folder: ".claude",
    files: "{settings.json,settings.local.json}",
    elsewhere: ["/{etc/claude-code,Library/Application Support/ClaudeCode}/**"],
  },
  codex: { folder: ".codex", files: "{hooks.json,config.toml,*.config.toml}", elsewhere: ["/etc/codex/**"] },
  gemini: {
    folder: ".gemini",
    files: "{settings.json,extensions/{extension-enablement.json,hookyard/**,*/hooks/**}}",
    elsewhere: ["/{etc/gemini-cli,Library/Application Support/GeminiCli}/**"],
  },
  copilot: {
    folder: ".copilot",
    files: "{config.json,settings.json,hooks/**}",
    elsewhere: ["**/.github/{hooks/**,copilot/{settings.json,settings.local.json}}", "/etc/github-copilot/**"],
  },
};

export const HOOK_SETTINGS_GLOBS = Object.values(HOOK_SETTINGS).flatMap(({ folder, files, elsewhere }) => [
  `**/${folder}/${files}`,
  ...elsewhere,
]);

/** The agents' own commands that switch their hooks off, as a rule's `runs` takes them. */
export const SWITCHING_HOOKS_OFF = [
  "claude *disableAllHooks*",
  "codex {features disable hooks,--disable hooks,--disable=hooks,*features.hooks*}",
  "gemini {extension,extensions} {disable,uninstall} {hookyard,--all}",
];
