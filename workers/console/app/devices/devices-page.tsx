import type { VNode } from "preact";
import { useList } from "../lib/use-resource.ts";
import { Button } from "../ui/button.tsx";
import { Command } from "../ui/code.tsx";
import { Empty, Page } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { DevicePanel } from "./device-panel.tsx";

const POLL_MS = 5000;

export function DevicesPage(): VNode {
  const list = useList("/v1/devices", { pollMs: POLL_MS });
  const none = (
    <div class="panel">
      <Empty icon="device" title="No devices yet" about="Run this on each machine that should run command hooks.">
        <Command text="hookyard device" />
      </Empty>
    </div>
  );

  return (
    <Page
      title="Devices"
      about="The machines that run command hooks. Each runs only what its owner put or approved there."
    >
      <Loaded from={list}>
        {(devices) =>
          devices.length === 0 ? none : devices.map((device) => <DevicePanel key={device.name} device={device} />)
        }
      </Loaded>
      {list.showMore && <Button onClick={list.showMore}>Show more</Button>}
    </Page>
  );
}
