import { Api } from "../../base/api.ts";
import { print } from "../../base/output.ts";
import { gatewayUrl, profilePath, saveProfile } from "../../base/profile.ts";
import { askUnseen } from "../prompt.ts";

/** Takes no key as an argument, since the shell's history and the process list would keep it. */
export async function login(address = process.env.HOOKYARD_URL): Promise<void> {
  if (!address) throw new Error('Name the gateway, as in "hookyard login https://hooks.example.com".');
  const url = gatewayUrl(address);

  const key = (process.env.HOOKYARD_KEY || (await askUnseen(`Key for ${url} (not shown): `))).trim();
  if (!/^[!-~]+$/.test(key)) throw new Error("That is not a key. Paste one line, or set HOOKYARD_KEY.");

  const me = await new Api({ url, key }).get("/v1/whoami");
  saveProfile({ url, key });
  print(
    `Logged in to ${url} with a key of the scope ${me.key.scope}, for the tenant "${me.tenant.name}".`,
    `Saved in ${profilePath()}. Next: hookyard ${me.key.scope === "device" ? "device" : "install claude-code"}`,
  );
}
