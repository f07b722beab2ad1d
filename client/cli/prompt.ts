import { gatewayUrl, type Profile } from "../base/profile.ts";
import { splitInviteToken } from "./invite-token.ts";

/** A key is never an argument, since the shell's history and the process list would keep it. */
export async function askForKey(address: string): Promise<Profile> {
  const url = gatewayUrl(address);
  const key = (process.env.HOOKYARD_KEY || (await askUnseen(`Key for ${url} (not shown): `))).trim();
  if (!/^[!-~]+$/.test(key)) throw new Error("That is not a key. Paste one line, or set HOOKYARD_KEY.");
  if (splitInviteToken(key).publisher) throw new Error(`That is an invite. Run: hookyard join ${url} TOKEN`);
  return { url, key };
}

/** Reads a line from standard input. A terminal gets the prompt, and does not show what is typed. */
export async function askUnseen(prompt: string): Promise<string> {
  const { createInterface } = await import("node:readline");
  const terminal = process.stdin.isTTY === true;
  // On a terminal, an interface takes over the echo. This one has no output to echo to.
  const lines = createInterface({ input: process.stdin, terminal });
  if (terminal) process.stderr.write(prompt);

  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (terminal) process.stderr.write("\n");
  return value;
}

/** Asks on standard error. Anything but a yes, the end of the input included, is a no. */
export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${question} [y/N] `);
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!process.stdin.isTTY) process.stderr.write("\n");
  return /^y(es)?$/i.test(value.trim());
}
