import type { VNode } from "preact";
import { hasCode, request } from "../lib/api.ts";
import { credentials, forgetSignIns, keepSignIn, storedKeys } from "../lib/sign-ins.ts";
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
    const { key } = (await request("POST", "/v1/tickets/redeem", { key: ticket })).data;
    keepSignIn({ key, remember: false });
  } catch (error) {
    if (credentials.value.key) toastError(error as Error);
    else credentials.set({ refusal: (error as Error).message });
  }
}

/** Ends every sign-in of this browser: at once in its tabs, and then on the gateway, for any copy of one. */
export async function signOut(): Promise<void> {
  const keys = storedKeys();
  forgetSignIns(keys);

  const ends = await Promise.allSettled(keys.map((key) => request("DELETE", "/v1/sign-ins/current", { key })));
  const isUnconfirmed = ends.some((end) => end.status === "rejected" && !hasCode(end.reason, "unauthorized"));
  if (isUnconfirmed && !credentials.value.key) {
    credentials.set({ refusal: "This browser has forgotten your sign-in, but the gateway did not confirm its end." });
  }
}

export function SignIn({ refusal }: { refusal?: string }): VNode {
  const { values, bind } = useDraft({ key: "", remember: false });

  async function submit(): Promise<void> {
    const key = values.key.trim();
    const { scope } = (await request("GET", "/v1/whoami", { key })).data.key;
    if (scope !== "admin" && scope !== "viewer") {
      throw new Error(`That key's scope is ${scope}. The console needs an admin key or a viewer key.`);
    }
    const { remember } = values;
    keepSignIn({ key: (await request("POST", "/v1/sign-ins", { key, json: { remember } })).data.key, remember });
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
                On your own machine, <code>hookyard console</code> prints a link that signs you in. In a checkout, run{" "}
                <code>npx hookyard console</code>. Otherwise, ask whoever runs the gateway. A viewer key signs you in to
                read only.
              </>
            }
            {...bind("key")}
          />
          <Checkbox
            label="Stay signed in on this browser"
            hint="For 30 days. Otherwise until the browser closes, or for 12 hours at most."
            {...bind("remember")}
          />
        </Form>
      </div>
    </main>
  );
}
