import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { ActivityPage } from "../activity/activity-page.tsx";
import { AlertsPage } from "../alerts/alerts-page.tsx";
import { DeliveriesPage } from "../deliveries/deliveries-page.tsx";
import { DevicesPage } from "../devices/devices-page.tsx";
import { HooksPage } from "../hooks/hooks-page.tsx";
import { isViewer } from "../lib/role.ts";
import { pageUrl, useRoute } from "../lib/router.ts";
import { credentials } from "../lib/sign-ins.ts";
import { useStore } from "../lib/store.ts";
import { useResource } from "../lib/use-resource.ts";
import { RolloutPage } from "../rollout/rollout-page.tsx";
import { SettingsPage } from "../settings/settings-page.tsx";
import { Button } from "../ui/button.tsx";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Page } from "../ui/layout.tsx";
import { Toasts } from "../ui/toast.tsx";
import { Brand } from "./brand.tsx";
import { SignIn, signOut } from "./sign-in.tsx";
import { ThemeButton } from "./theme.tsx";

/** `detail` is the rest of the address: a tab, or an item's id. */
const AREAS: { path: string; label: string; icon: IconName; View(props: { detail?: string }): VNode }[] = [
  { path: "activity", label: "Activity", icon: "activity", View: ActivityPage },
  { path: "hooks", label: "Hooks", icon: "hook", View: HooksPage },
  { path: "rollout", label: "Roll-out", icon: "history", View: RolloutPage },
  { path: "deliveries", label: "Deliveries", icon: "send", View: DeliveriesPage },
  { path: "devices", label: "Devices", icon: "device", View: DevicesPage },
  { path: "alerts", label: "Alerts", icon: "alert", View: AlertsPage },
  { path: "settings", label: "Settings", icon: "settings", View: SettingsPage },
];

/** A viewer has no access to it, so it waits until the key is known. */
const ADMIN_AREA = "settings";

export function App(): VNode {
  const { key, refusal } = useStore(credentials);
  return key ? <Console key={key} /> : <SignIn refusal={refusal} />;
}

function Console(): VNode {
  const [path = "activity", detail] = useRoute().segments;
  const { data: me, error } = useResource("/v1/whoami");
  const main = useRef<HTMLElement>(null);
  const viewsOnly = me?.key.scope === "viewer";
  const areas = viewsOnly ? AREAS.filter((area) => area.path !== ADMIN_AREA) : AREAS;
  const View = areas.find((area) => area.path === path)?.View ?? NotFound;

  useLayoutEffect(() => isViewer.set(viewsOnly), [viewsOnly]);
  // As after a page load, the keyboard and screen readers start from the new content.
  useEffect(() => main.current?.focus({ preventScroll: true }), [path, detail]);

  return (
    <div class="shell">
      <header class="sidebar">
        <Brand />
        <nav aria-label="Main">
          {areas.map((area) => (
            <a key={area.path} href={pageUrl(`/${area.path}`)} aria-current={area.path === path ? "page" : undefined}>
              <Icon name={area.icon} />
              {area.label}
            </a>
          ))}
        </nav>
        <div class="account">
          <span class="truncate" title={me?.tenant.id}>
            {viewsOnly && "Viewer of "}
            {me?.tenant.name}
          </span>
          <ThemeButton />
          <Button look="quiet" icon="leave" label="Sign out" onClick={signOut} />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {(path !== ADMIN_AREA || me || error) && <View detail={detail} />}
      </main>
      <Toasts />
    </div>
  );
}

function NotFound(): VNode {
  return <Page title="There is no such page" parent={{ label: "Activity", url: pageUrl("/activity") }} />;
}
