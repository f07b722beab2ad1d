import type { ComponentChildren, VNode } from "preact";
import { useContext, useId } from "preact/hooks";
import { selectMask } from "../lib/mask.ts";
import type { Bound } from "../lib/use-draft.ts";
import { useAction } from "./action.ts";
import { Faults } from "./form.tsx";

interface Labelled {
  label: string;
  hint?: ComponentChildren;
  /** Where the API's faults about this field point. */
  path?: string;
}

interface ControlProps {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

export function useFault(path: string | undefined): string | undefined {
  const isHere = (at: string): boolean => at === path || at.startsWith(`${path}.`) || at.startsWith(`${path}[`);
  return useContext(Faults).find((fault) => isHere(fault.path))?.message;
}

export function Hint({ id, fault, hint }: { id?: string; fault?: string; hint?: ComponentChildren }): VNode {
  return (
    <p id={id} class={fault ? "hint fault" : "hint"}>
      {fault ?? hint}
    </p>
  );
}

export function Field({ label, hint, path, children }: Labelled & { children(control: ControlProps): VNode }): VNode {
  const id = useId();
  const fault = useFault(path);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": `${id}-hint`, "aria-invalid": fault !== undefined })}
      <Hint id={`${id}-hint`} fault={fault} hint={hint} />
    </div>
  );
}

interface TextFieldProps extends Labelled, Bound<string> {
  placeholder?: string;
  required?: boolean;
  mono?: boolean;
  /** More than one makes it a text area. */
  rows?: number;
  type?: "text" | "password" | "datetime-local";
  autocomplete?: "current-password";
  /** A button beside the input. */
  action?: VNode;
}

export function TextField(props: TextFieldProps): VNode {
  const { value, onChange, placeholder, required, mono, rows, type = "text", action } = props;
  const input = {
    value,
    placeholder,
    required,
    class: mono ? "input mono" : "input",
    // Browsers ignore "off" on a password, and would fill in the saved admin key where a secret is wanted.
    autocomplete: props.autocomplete ?? (type === "password" ? "new-password" : "off"),
    autocapitalize: "off" as const,
    spellcheck: false,
    onBeforeInput: selectMask,
    onInput: (event: Event) => onChange((event.target as HTMLInputElement).value),
  };
  return (
    <Field {...props}>
      {(control) => (
        <div class="input-row">
          {rows ? (
            <textarea {...control} {...input} rows={rows} />
          ) : (
            <input {...control} {...input} type={type as "text"} />
          )}
          {action}
        </div>
      )}
    </Field>
  );
}

export function SelectField<T extends string>(props: Labelled & Bound<T> & { children: ComponentChildren }): VNode {
  const { value, onChange, children } = props;
  return (
    <Field {...props}>
      {(control) => (
        <select {...control} class="input" value={value} onChange={(event) => onChange(event.currentTarget.value as T)}>
          {children}
        </select>
      )}
    </Field>
  );
}

export function Options({ labels }: { labels: Record<string, string> }): VNode {
  return (
    <>
      {Object.entries(labels).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </>
  );
}

export function Checkbox({ label, hint, value, onChange }: Labelled & Bound<boolean>): VNode {
  const id = useId();
  return (
    <div class="checkbox">
      <input
        id={id}
        type="checkbox"
        checked={value}
        aria-describedby={`${id}-hint`}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <label for={id}>{label}</label>
      <Hint id={`${id}-hint`} hint={hint} />
    </div>
  );
}

interface ChoiceProps<T extends string> extends Labelled, Bound<T> {
  options: readonly T[];
  names: Record<T, string>;
  hideLabel?: boolean;
}

/** A few options side by side. */
export function Choice<T extends string>(props: ChoiceProps<T>): VNode {
  const { label, hint, path, value, onChange, options, names, hideLabel } = props;
  const group = useId();
  return (
    <fieldset class="field">
      <legend class={hideLabel ? "visually-hidden" : undefined}>{label}</legend>
      <div class="choice">
        {options.map((option) => (
          <label key={option}>
            <input type="radio" name={group} checked={option === value} onChange={() => onChange(option)} />
            {names[option]}
          </label>
        ))}
      </div>
      <Hint fault={useFault(path)} hint={hint} />
    </fieldset>
  );
}

/** `onChange` is an action, as a button's `onClick` is. */
export function Switch({ label, value, onChange }: Labelled & Bound<boolean>): VNode {
  const { isPending, run } = useAction();
  return (
    <button
      type="button"
      class="switch"
      role="switch"
      aria-checked={value}
      aria-label={label}
      aria-busy={isPending}
      onClick={() => run(() => onChange(!value))}
    >
      <span aria-hidden="true">{value ? "ON" : "OFF"}</span>
    </button>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="form-section stack">
      <h3>{title}</h3>
      {children}
    </section>
  );
}
