import { dirname, resolve } from "node:path";
import { isObject } from "../../../shared/util/json/raw.ts";
import { importOrAdvise } from "../../base/optional-import.ts";

/** No JavaScript module starts with this, so a source that does is the name of a file. */
const FILE_MARK = "@";

/** A hook's fields, with `handler.source=@FILE` replaced by that file's code. */
export async function withBundledSource(fields: Record<string, unknown>): Promise<Record<string, unknown>> {
  const { handler } = fields;
  if (!isObject(handler) || !namesFile(handler.source)) return fields;
  return { ...fields, handler: { ...handler, source: await bundled(handler.source, ".") } };
}

/** The same for every code handler in a JSON file, where a name starts at the file's folder. No line of it moves. */
export async function withBundledSources(json: Buffer, file: string, check?: (path: string) => void): Promise<Buffer> {
  if (!json.includes(`"${FILE_MARK}`)) return json;
  const { findNodeAtLocation, parseTree } = await import("jsonc-parser");

  let text = json.toString();
  const nodes = [parseTree(text) ?? []].flat();
  for (const node of nodes) for (const child of node.children ?? []) nodes.push(child);
  const sources = nodes
    .filter((node) => findNodeAtLocation(node, ["type"])?.value === "code")
    .flatMap((handler) => findNodeAtLocation(handler, ["source"]) ?? [])
    .filter(({ value }) => namesFile(value));

  for (const { offset, length, value } of sources.sort((a, b) => b.offset - a.offset)) {
    check?.(resolve(dirname(file), value.slice(FILE_MARK.length)));
    text = text.slice(0, offset) + JSON.stringify(await bundled(value, dirname(file))) + text.slice(offset + length);
  }
  return sources.length > 0 ? Buffer.from(text) : json;
}

function namesFile(source: unknown): source is string {
  return typeof source === "string" && source.startsWith(FILE_MARK);
}

async function bundled(source: string, folder: string): Promise<string> {
  const { bundleHook } = await importOrAdvise(
    import("./bundle.ts"),
    `A code hook is bundled with esbuild. Install "esbuild" beside "hookyard-client", or use the package "hookyard".`,
  );
  return bundleHook(resolve(folder, source.slice(FILE_MARK.length)));
}
