import type { ComponentChildren, VNode } from "preact";
import { done, type Outcome } from "../lib/outcome.ts";
import { useIsViewer } from "../lib/role.ts";
import { useAction } from "./action.ts";
import { Icon, type IconName } from "./icon.tsx";

interface ButtonProps {
  icon?: IconName;
  /** Names a button that shows only an icon, or whose text repeats from row to row. */
  label?: string;
  look?: "primary" | "danger" | "quiet";
  type?: "button" | "submit";
  busy?: boolean;
  expanded?: boolean;
  /** A viewer is not shown it. */
  forAdmins?: boolean;
  /** The button is busy until a returned promise settles. An `Outcome` or a rejection becomes a toast. */
  onClick?(): unknown;
  children?: ComponentChildren;
}

export function Button(props: ButtonProps): VNode | null {
  const { icon, label, look, type = "button", expanded, onClick, children } = props;
  const { isPending, run } = useAction();
  const busy = props.busy || isPending;
  if (useIsViewer() && props.forAdmins) return null;

  // `disabled` would drop the keyboard's focus.
  return (
    <button
      type={type}
      class={children ? "button" : "button icon-only"}
      data-look={look}
      aria-label={label}
      title={children ? undefined : label}
      aria-disabled={busy}
      aria-busy={busy}
      aria-expanded={expanded}
      onClick={() => !busy && onClick && run(onClick)}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function CopyButton({ text, what }: { text: string; what: string }): VNode {
  async function copy(): Promise<Outcome> {
    if (!isSecureContext) throw new Error("Browsers let a page copy only over https. Select the text and copy it.");
    await navigator.clipboard.writeText(text);
    return done("Copied");
  }
  return <Button look="quiet" icon="copy" label={`Copy ${what}`} onClick={copy} />;
}
