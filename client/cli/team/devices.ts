import { Api } from "../../base/api.ts";
import { connections } from "../../base/connections.ts";
import { ensureDevice } from "../../base/device-control/start.ts";
import { programsBeside } from "../../base/node-command.ts";
import { type OutputOptions, printResult, printTable } from "../../base/output.ts";

export async function remove(name: string, options: OutputOptions): Promise<void> {
  await new Api().delete("/v1/devices/:name", { param: { name } });
  printResult({ name, removed: true }, options, `Removed ${name}. Its keys no longer work, and its traces stay.`);
}

export async function start(options: OutputOptions): Promise<void> {
  const programs = programsBeside(process.argv[1] as string);
  const devices = await Promise.all(connections().map((connection) => ensureDevice(connection, programs)));
  printTable(
    devices.map(({ connection: { name, url }, status: { pid } }) => ({ name, url, pid })),
    { name: ({ name }) => name, gateway: ({ url }) => url, pid: ({ pid }) => pid },
    { ...options, empty: 'This machine has no device. Run "hookyard join" or "hookyard install".' },
  );
}
