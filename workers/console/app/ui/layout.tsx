import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Icon, type IconName } from "./icon.tsx";
import { StaleNotice } from "./stale-notice.tsx";

interface Titled {
  title: string;
  /** One sentence under the title. */
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export interface Destination {
  label: string;
  url: string;
}

export function Page(props: Titled & { parent?: Destination; badge?: VNode }): VNode {
  const { title, about, actions, parent, badge, children } = props;
  useEffect(() => {
    document.title = `${title} · Hookyard`;
  }, [title]);

  return (
    <div class="page">
      <header class="page-header">
        <div>
          {parent && (
            <a class="back" href={parent.url}>
              <Icon name="back" />
              {parent.label}
            </a>
          )}
          <div class="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      <StaleNotice />
      {children}
    </div>
  );
}

/** `flush` is for a table or list that runs to the panel's edges. */
export function Panel(props: Titled & { flush?: boolean; badge?: VNode }): VNode {
  const { title, about, actions, flush, badge, children } = props;
  return (
    <section class="panel" aria-label={title}>
      <header class="panel-header">
        <div>
          <div class="row">
            <h2>{title}</h2>
            {badge}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </header>
      <div class={flush ? undefined : "panel-body stack"}>{children}</div>
    </section>
  );
}

export function Tabs({ label, tabs, current }: { label: string; tabs: Destination[]; current: string }): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.url} href={tab.url} aria-current={tab.label === current ? "page" : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

/** Stands where a list would be, and says what to do next. */
export function Empty({ icon, title, about, actions, children }: Titled & { icon: IconName }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="strong">{title}</p>
      <p class="muted">{about}</p>
      {children}
      {actions && <div class="row">{actions}</div>}
    </div>
  );
}

/** Labelled values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== "" && value !== false);
  return (
    <dl class="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
