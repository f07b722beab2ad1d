const DEFAULT_MODEL = "haiku";

/** The Messages API knows no aliases. Each stands for the newest model of its family that our SDK lists. */
export const MODEL_ALIASES = new Map([
  ["haiku", "claude-haiku-5-5"],
  ["sonnet", "claude-sonnet-5-6"],
  ["opus", "claude-opus-5-6"],
  ["fable", "claude-fable-5-2"],
]);

/** The id to send for a model as Claude Code's settings spell it. `[1m]` is the client's own notation. */
export function resolveModel(name = DEFAULT_MODEL): string {
  const bare = name.trim().replace(/\[1m\]$/i, "");
  return MODEL_ALIASES.get(bare.toLowerCase()) ?? bare;
}
