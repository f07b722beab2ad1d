/** The client's own tools. The list only serves to spot a misspelling: any other name is accepted too. */
const KNOWN_TOOLS: readonly string[] = [
  "Agent",
  "AskUserQuestion",
  "Bash",
  "Edit",
  "EnterPlanMode",
  "ExitPlanMode",
  "Glob",
  "Grep",
  "MultiEdit",
  "NotebookEdit",
  "PowerShell",
  "Read",
  "Skill",
  "Task",
  "TaskCreate",
  "TaskUpdate",
  "TodoWrite",
  "WebFetch",
  "WebSearch",
  "Write",
];

/** The `Agent` tool was once called `Task`, and either name selects it. */
export function namesOfTool(name: string): string[] {
  return name === "Agent" || name === "Task" ? ["Agent", "Task"] : [name];
}

/** The right spelling of a tool name that differs from it only in case. */
export function miscasedTool(name: string): string | undefined {
  return KNOWN_TOOLS.find((tool) => tool !== name && tool.toLowerCase() === name.toLowerCase());
}

/** `mcp__db` names a server. Its tools have names such as `mcp__db__query`. */
export function isMcpServerName(name: string): boolean {
  return name.startsWith("mcp__") && !/^mcp__.+__./.test(name);
}
