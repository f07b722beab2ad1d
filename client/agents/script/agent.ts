import { type ConnectionRef, connectionId } from "../../base/connections.ts";
import type { Agent } from "../agent.ts";
import type { UserWiring } from "../wiring.ts";
import {
  hasCurrentScript,
  holdsForwarders,
  type Installation,
  readInstallation,
  saveInstallation,
} from "./installation.ts";

/** An agent whose forwarders all call a script. */
export function scriptAgent(wiring: UserWiring & Pick<Agent, "relocation">): Agent {
  const installationFor = (connection: ConnectionRef): Installation | undefined => {
    const installation = readInstallation(wiring);
    return installation && connectionId(installation.connection) === connectionId(connection)
      ? installation
      : undefined;
  };
  const foldersFor = (connection: ConnectionRef): string[] =>
    installationFor(connection)?.folders.filter((folder) => holdsForwarders(wiring, folder)) ?? [];

  return {
    name: wiring.name,
    program: wiring.program,
    folder: wiring.folder,
    relocation: wiring.relocation,
    wiring,
    uses: (connection) => installationFor(connection) !== undefined,
    reaches: (connection) => foldersFor(connection).some((folder) => wiring.approval?.isGiven(folder) ?? true),

    applyPlan(connection, plan) {
      try {
        const installation = installationFor(connection);
        const next = installation && { ...installation, plan };
        if (next && !hasCurrentScript(wiring, next)) saveInstallation(wiring, next);
        return true;
      } catch {
        return false;
      }
    },

    setup: async () => (await import("./setup.ts")).setupFor(wiring),
  };
}
