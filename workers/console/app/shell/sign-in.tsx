import type { VNode } from "preact";
import { request } from "../lib/api.ts";
import { credentials, signIn } from "../lib/key.ts";
import { useDraft } from "../lib/use-draft.ts";
import { Checkbox, TextField } from "../ui/fields.tsx";
import { Form } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";
import { toastError } from "../ui/toast.tsx";
import { Brand } from "./brand.tsx";

/** Signs in from `#ticket=...`. A link that no longer works signs nobody out. */
export async function signInFromLink(): Promise<void> {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (!ticket) return;
  history.replaceState(null, "", location.pathname + location.search);

  try {
    signIn((await request("POST", "/v1/tickets/redeem", { key: ticket })).data.key);
  } catch (error) {
    if (credentials.value.key) toastError(error as Error);
    else credentials.set({ refusal: (error as Error).message });
  }
}

export function SignIn({ refusal }: { refusal?: string }): VNode {
  const { values, bind } = useDraft({ key: "", remember: false });

  async function submit(): Promise<void> {
    const key = values.key.trim();
    const { scope } = (await request("GET", "/v1/whoami", { key })).data.key;
    if (scope !== "admin") throw new Error(`That key's scope is ${scope}. The console needs an admin key.`);
    signIn(key, values);
  }

  return (
    <main class="sign-in">
      <Brand />
      <div class="panel">
        <Form verb="Sign in" onSubmit={submit}>
          <h1>Sign in</h1>
          {refusal && <Notice tone="warn">{refusal}</Notice>}
          <TextField
            label="Admin key"
            type="password"
            autocomplete="current-password"
            required
            hint={
              <>
                On your own machine, <code>hookyard console</code> prints a link that signs you in. Otherwise, ask
                whoever runs the gateway.
              </>
            }
            {...bind("key")}
          />
          <Checkbox label="Stay signed in on this browser" {...bind("remember")} />
        </Form>
      </div>
    </main>
  );
}
