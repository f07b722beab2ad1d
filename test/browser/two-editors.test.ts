import fc from "fast-check";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import type { HookView } from "../../shared/protocol/hook-input.ts";
import { startReceiver } from "../support/receiver.ts";
import { button, confirm, field, openTab, signIn } from "./support/console.ts";
import { test } from "./support/fixtures.ts";

/** One thing that an editor can change in the form. `values` has the first editor's, and the second's. */
interface Edit {
  path: string;
  values: [unknown, unknown];
  make(page: Page, value: never): Promise<unknown>;
  read(hook: HookView & { handler: Record<string, never> }): unknown;
}

function text(label: string, path: string, values: Edit["values"]): Edit {
  return {
    path,
    values,
    make: (page, value) => field(page, label).fill(String(value)),
    read: (hook) => path.split(".").reduce<never>((value, name) => value?.[name], hook as never),
  };
}

function choice(label: string, path: string, values: Edit["values"]): Edit {
  return { ...text(label, path, values), make: (page, value) => field(page, label).selectOption(value) };
}

function tool(name: string, isTicked: boolean): Edit {
  return {
    path: `tool ${name}`,
    values: [isTicked, isTicked],
    make: (page) => field(page, name).setChecked(isTicked),
    read: ({ matcher }) => matcher?.split("|").includes(name),
  };
}

function editsOf(url: string): Edit[] {
  return [
    text("Name", "name", ["by-first", "by-second"]),
    text("Only if", "if", ["Bash(a *)", "Bash(b *)"]),
    text("URL", "handler.url", [`${url}/first`, `${url}/second`]),
    text("Header 1 value", "handler.headers.X-One", ["$FIRST", "$SECOND"]),
    text("Timeout (ms)", "timeoutMs", [1111, 2222]),
    text("Stage", "stage", [2, 3]),
    text("Status message", "statusMessage", ["First", "Second"]),
    choice("If the hook fails", "onFailure", ["block", "block"]),
    choice("Event", "event", ["PostToolUse", "PostToolUseFailure"]),
    { ...text("", "mode", ["shadow", "shadow"]), make: (page) => field(page, "Shadow").check() },
    { ...text("", "once", [true, true]), make: (page) => field(page, "Once a session").check() },
    {
      ...text("", "handler.headers.X-Two", [undefined, undefined]),
      make: (page) => button(page, "Remove header 2").click(),
    },
    {
      ...text("", "handler.headers.X-New", ["$NEW_FIRST", "$NEW_SECOND"]),
      async make(page, value) {
        await button(page, "Add header").click();
        await page
          .getByLabel(/^Header \d name$/)
          .last()
          .fill("X-New");
        await page
          .getByLabel(/^Header \d value$/)
          .last()
          .fill(value);
      },
    },
    tool("Edit", false),
    tool("Write", false),
    tool("Read", true),
  ];
}

test("of two editors' changes to a hook, one is lost only to a second who was shown it", async ({
  browser,
  page: second,
  tenant,
  expectedStatuses,
}) => {
  expectedStatuses.push(412);
  const { url } = await startReceiver();
  await tenant.trace(await tenant.send("PreToolUse", { tool_name: "Read" }));
  const { page: first } = await openTab(browser, tenant.url);
  const editors = [first, second];
  await Promise.all(editors.map((page) => signIn(page, tenant)));

  const edits = editsOf(url);
  const paths = fc.subarray(
    edits.map(({ path }) => path),
    { minLength: 1, maxLength: 8 },
  );
  const property = fc.asyncProperty(paths, paths, async (...chosen) => {
    const handler = { type: "http", url, headers: { "X-One": "$ONE", "X-Two": "$TWO" } } as const;
    const before = await tenant.hook({ name: "shared", matcher: "Bash|Edit|Write", stage: 1, handler });
    const path = `/v1/hooks/${before.id}`;
    await Promise.all(
      editors.map(async (page, editor) => {
        await page.goto(`hooks?edit=${before.id}`);
        await button(page, "Select tools").click();
        for (const edit of edits) {
          if (chosen[editor]?.includes(edit.path)) await edit.make(page, edit.values[editor] as never);
        }
      }),
    );

    await confirm(first, "Save");
    await button(second, "Save").click();
    await button(second, "Save anyway").or(second.getByText("saved already")).waitFor();
    const [notice] = await second.getByRole("dialog").getByRole("alert").allInnerTexts();
    if (notice) await confirm(second, "Save anyway");

    const after = await tenant.api.get(path);
    for (const { path, values, read } of edits) {
      const [byFirst, bySecond] = chosen.map((paths) => paths.includes(path));
      expect(read(after), path).toBe(bySecond ? values[1] : byFirst ? values[0] : read(before as never));
      if (!byFirst || !bySecond || values[0] === values[1]) continue;
      expect(notice).toContain(JSON.stringify(values[0]));
      expect(notice?.split("clash")[1]).toContain(path);
    }
    await tenant.api.delete(path);
  });
  await fc.assert(property, { seed: 20_260_115, numRuns: Number(process.env.RUNS ?? 10), endOnFailure: true });
  await first.close();
});
