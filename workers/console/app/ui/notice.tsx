import type { ComponentChildren, VNode } from "preact";
import type { Finding } from "../../../../shared/protocol/errors.ts";
import { ApiError } from "../lib/api.ts";
import { useRoute, withQuery } from "../lib/router.ts";
import type { Tone } from "./badge.tsx";
import { Icon } from "./icon.tsx";

export function Notice({ tone = "info", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  const isTrouble = tone === "bad" || tone === "warn";
  return (
    <div class="notice" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={isTrouble ? "alert" : "info"} />
      <div>{children}</div>
    </div>
  );
}

export function ErrorNotice({ error }: { error: Error }): VNode {
  const { query } = useRoute();
  const findings = error instanceof ApiError ? error.details : [];
  const inAddress = findings.find(({ path }) => Object.hasOwn(query, path));
  if (!inAddress) {
    return <Notice tone="bad">{findings.length > 0 ? <Findings findings={findings} /> : error.message}</Notice>;
  }

  const { path, message } = inAddress;
  return (
    <Notice tone="bad">
      <p>
        This page cannot use <code>{`${path}=${query[path]}`}</code> in its address. {message}
      </p>
      <p>
        <a href={withQuery(location.pathname, { ...query, [path]: undefined })}>Show the page without it</a>
      </p>
    </Notice>
  );
}

export function Findings({ findings }: { findings: Finding[] }): VNode {
  return (
    <ul>
      {findings.map(({ path, message }) => (
        <li key={path + message}>
          {path && <code>{path}</code>} {message}
        </li>
      ))}
    </ul>
  );
}

export function Notes({ notes = [], tone }: { notes?: string[]; tone?: Tone }): VNode | null {
  if (notes.length === 0) return null;
  return (
    <Notice tone={tone}>
      <Findings findings={notes.map((message) => ({ path: "", message }))} />
    </Notice>
  );
}
