import type { Problem } from "../../agents/findings.ts";
import { Api } from "../../base/api.ts";
import { connections } from "../../base/connections.ts";
import { print } from "../../base/output.ts";
import { forgetProfile, profilePath, readSavedProfile, saveProfile } from "../../base/profile.ts";

// An agent runs as its user, and can read whatever key the user's commands find.

/** Where nobody is logged in, commands such as `device trust` work with the machine's own key. */
export function keepMachineLogin(): void {
  const saved = readSavedProfile();
  if (saved && saved.savedBy !== "install") return;

  const active = connections().filter(({ leaving }) => !leaving);
  const connection = active.find(({ ingestKey }) => ingestKey === saved?.key) ?? active[0];
  if (connection) saveProfile({ url: connection.url, key: connection.ingestKey }, "install");
}

export function logout(): void {
  const saved = readSavedProfile();
  forgetProfile();
  keepMachineLogin();
  print(
    saved && saved.savedBy !== "install" ? `Forgot the key for ${saved.url}. It stays valid.` : "Nobody is logged in.",
    ...(readSavedProfile() ? ["This machine keeps its own keys, so its agents stay connected."] : []),
  );
}

/** Advice, if `login` has left an admin key on this machine. That of `serve` lies in the gateway's data anyway. */
export async function savedAdminKey(): Promise<Problem | undefined> {
  const saved = readSavedProfile();
  const me = saved?.savedBy === "login" ? await new Api(saved).whoAmI().catch(() => undefined) : undefined;
  if (me?.key.scope !== "admin") return undefined;
  return {
    what: `${profilePath()} holds an admin key, which the agents here do not need.`,
    fix: 'The device asks you before a tool call uses it. To put it out of reach, run "hookyard logout".',
  };
}
