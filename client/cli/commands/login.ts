import type { Scope } from "../../../shared/protocol/key.ts";
import { Api } from "../../base/api.ts";
import { print } from "../../base/output.ts";
import { profilePath, saveProfile } from "../../base/profile.ts";
import { askForKey } from "../prompt.ts";

const NEXT_COMMANDS: Partial<Record<Scope, string>> = { device: "device", viewer: "console" };

export async function login(address = process.env.HOOKYARD_URL): Promise<void> {
  if (!address) throw new Error('Name the gateway, as in "hookyard login https://hooks.example.com".');
  const { url, key } = await askForKey(address);

  const me = await new Api({ url, key }).get("/v1/whoami");
  saveProfile({ url, key });
  print(
    `Logged in to ${url} with a key of the scope ${me.key.scope}, for the tenant "${me.tenant.name}".`,
    `Saved in ${profilePath()}. Next: hookyard ${NEXT_COMMANDS[me.key.scope] ?? "install"}`,
  );
}
