import {
  OPTION_PLACEHOLDER,
  optionAsCode,
  optionVariable,
  unsetOptions,
} from "../../../shared/core/formats/claude-code/plugin-options.ts";
import type { HookConventions, RunFacts } from "../conventions.ts";
import { findGitBash } from "./git-bash.ts";
import { identityOf, readHookFile } from "./hook-files.ts";
import { readPluginManifest, userConfigBeside } from "./plugin-manifest.ts";
import { localSettingsFile, userSettingsFile } from "./settings.ts";

const ASYNC_LINE = /^\s*\{\s*"async"\s*:\s*true\s*(?:,\s*"asyncTimeout"\s*:\s*(\d{1,9})\s*)?\}\s*$/;
/** Two values come from the event. Scripts put them in paths and unquoted words, so they pass only as plain words. */
const PLAIN_WORD = /^\w[\w.:@-]{0,255}$/;

export const claudeCodeConventions: HookConventions = {
  // A project's shared settings are not among them, since other people write those.
  ownerFiles: (root) => [
    { path: userSettingsFile(), required: false },
    { path: localSettingsFile(root), required: false, projectRoot: root },
  ],
  readFile: readHookFile,
  identityOf,

  variablesFor,
  pathVariables: ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA", "CLAUDE_ENV_FILE"],
  pluginRootVariable: "CLAUDE_PLUGIN_ROOT",
  projectVariable: "CLAUDE_PROJECT_DIR",
  projectFolder: /^(?:\.\/)?\.claude\//,
  options: {
    placeholder: OPTION_PLACEHOLDER,
    variable: optionVariable,
    unset: unsetOptions,
    asCode: optionAsCode,
    declaredBeside: userConfigBeside,
  },
  placeholder: /\$\{(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA)\}/g,
  readPluginManifest,
  findGitBash,

  backgroundRequest({ dialect = "claude-code" }, line) {
    const asked = dialect === "claude-code" && ASYNC_LINE.exec(line);
    return asked ? { timeoutMs: asked[1] === undefined ? undefined : Number(asked[1]) } : undefined;
  },
  endsSession: ({ event }) => event === "SessionEnd",
};

function variablesFor(run: RunFacts): Record<string, string | undefined> {
  const { projectRoot, sessionId, payload = "", plugin, envFile } = run;
  return {
    CLAUDECODE: "1",
    CLAUDE_PROJECT_DIR: projectRoot,
    CLAUDE_PLUGIN_ROOT: plugin?.root,
    CLAUDE_PLUGIN_DATA: plugin?.data,
    CLAUDE_ENV_FILE: envFile,
    CLAUDE_CODE_SESSION_ID: plainWord(sessionId),
    CLAUDE_EFFORT: payload.includes('"effort"') ? plainWord(JSON.parse(payload).effort?.level) : undefined,
  };
}

function plainWord(value: unknown): string | undefined {
  return typeof value === "string" && PLAIN_WORD.test(value) ? value : undefined;
}
