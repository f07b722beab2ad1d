import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { textOf } from "../../support/model.ts";
import { scratchDir } from "../../support/scratch.ts";
import { until } from "../../support/wait.ts";
import { CLAUDE, type Machine } from "./machine.ts";
import { type SessionOptions, startQueuedModel } from "./session.ts";

export const hasTmux = spawnSync("tmux", ["-V"]).status === 0;

/** Starts the real client in a terminal, on a tmux server of its own. */
export async function startTerminal(machine: Machine, options: SessionOptions = {}) {
  const { project = machine.project, args = [], env } = options;
  const model = await startQueuedModel();
  const socket = join(scratchDir(), "tmux");
  const tmux = (...words: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], {
      env: { ...machine.clientEnv(model.url), ...env },
      encoding: "utf8",
      stdio: "pipe",
    });

  tmux("new-session", "-d", "-x", "200", "-y", "100", "-c", project.dir, "env", CLAUDE, ...args);
  const screen = () => tmux("capture-pane", "-p");
  const shows = (text: string) =>
    until(
      () => screen().includes(text),
      () => `"${text}" on:\n${screen()}`,
    );
  const pid = Number(tmux("display-message", "-p", "#{pane_pid}"));
  await shows("❯");

  return {
    model,
    pid,
    screen,
    shows,

    async type(line: string) {
      tmux("send-keys", "-l", line);
      await shows(line);
      tmux("send-keys", "Enter");
    },

    /** Waits until the model has read this text, and returns the request. */
    modelReads: (text: string) =>
      until(
        () => model.turns.find((request) => textOf(request).includes(text)),
        () => `the model to read "${text}" on:\n${screen()}`,
      ),

    async close() {
      try {
        tmux("kill-server");
      } catch {
        // The server ends by itself with its last pane.
      }
      await model.close();
    },
  };
}
