import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { scratchDir } from "../support/scratch.ts";

const TSCONFIG = { compilerOptions: { strict: true, module: "nodenext", lib: ["es2023"], types: ["node"] } };

/** A project whose main.ts fails to compile if an SDK's types are missing, incomplete or `any`. */
export function consumerProject(packageName: string) {
  const main = `
import * as agent from "${packageName}/agent";
import * as device from "${packageName}/device";
import type { Hook } from "${packageName}/hook";
// @ts-expect-error
export const guard: Hook = (_, { commands }) => void commands[0].missing;
// @ts-expect-error
agent.missing;
// @ts-expect-error
device.missing;
console.log(Object.keys(agent).length > 0 && Object.keys(device).length > 0);
`;
  return scratchDir({ "package.json": { type: "module" }, "tsconfig.json": TSCONFIG, "main.ts": main });
}

export async function run(cwd: string, command: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(command, args, { cwd }).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
  return stdout;
}
