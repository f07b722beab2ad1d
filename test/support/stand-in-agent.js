import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

// Calls the forwarders in Claude Code's settings as the client would, and prints a verdict for each Bash command in
// its arguments. The argument "wait" makes it say so, and wait for SIGUSR2.

const { hooks } = JSON.parse(readFileSync(join(process.env.CLAUDE_CONFIG_DIR, "settings.json"), "utf8"));

async function send(event, fields) {
  const body = JSON.stringify({ hook_event_name: event, session_id: `s${process.pid}`, cwd: process.cwd(), ...fields });
  const { type, url, headers, command } = hooks[event].at(-1).hooks[0];
  if (type === "command") return execSync(command, { input: body }).toString();
  return (await fetch(url, { method: "POST", headers, body })).text();
}

for (const command of process.argv.slice(2)) {
  if (command === "wait") {
    const alive = setInterval(() => {}, 1000);
    await new Promise((resolve) => {
      process.once("SIGUSR2", resolve);
      console.log(`waiting as ${process.pid}`);
    });
    clearInterval(alive);
  } else {
    const answer = await send("PreToolUse", { tool_name: "Bash", tool_input: { command } });
    console.log(`${command}: ${answer.includes('"deny"') ? "denied" : "ran"}`);
  }
}
