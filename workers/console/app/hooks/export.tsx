import type { VNode } from "preact";
import { useResource } from "../lib/use-resource.ts";
import { Code } from "../ui/code.tsx";
import { Dialog, DialogButton } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Findings, Notice } from "../ui/notice.tsx";

const FILE_NAME = "hooks.json";

export function ExportButton(): VNode {
  const dialog = (close: () => void): VNode => (
    <Dialog title="Export hooks" sheet onClose={close}>
      <ExportForm onClose={close} />
    </Dialog>
  );
  return (
    <DialogButton forAdmins icon="download" dialog={dialog}>
      Export
    </DialogButton>
  );
}

function ExportForm({ onClose }: { onClose(): void }): VNode {
  return (
    <Loaded from={useResource("/v1/hooks/export")}>
      {(file) => {
        const text = `${JSON.stringify(file, null, 2)}\n`;
        const omissions = file.notExported?.map(({ hook, message }) => ({ path: hook, message })) ?? [];
        return (
          <Form verb="Download" onSubmit={async () => download(text)} onClose={onClose}>
            <p class="muted">Your hooks as a Claude Code settings file, without their secrets.</p>
            {omissions.length > 0 && (
              <Notice tone="warn">
                <p class="strong">A settings file cannot express everything</p>
                <Findings findings={omissions} />
              </Notice>
            )}
            <Code title={FILE_NAME} text={text} />
          </Form>
        );
      }}
    </Loaded>
  );
}

function download(text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = FILE_NAME;
  link.click();
  URL.revokeObjectURL(link.href);
}
