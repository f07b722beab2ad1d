import { isDeepStrictEqual } from "node:util";
import { isObject, RawJson } from "../../../util/json/raw.ts";
import { isWindowsPath } from "../../match/glob.ts";
import { resolvePath } from "../../match/shell/paths.ts";

export type Fields = Readonly<Record<string, unknown>>;

/** A tool call as the agent sent it. */
export interface NativeCall {
  name: string;
  input: unknown;
  /** The same input as it was written. */
  raw: RawJson | undefined;
  cwd: string | undefined;
  home: string | undefined;
}

/** A call of one of Claude Code's tools. */
export interface Call {
  name: string;
  input: Fields | RawJson | undefined;
  /** If not the session's. */
  cwd?: string | undefined;
  /** What else the agent may mean. */
  alternatives?: Call[] | undefined;
}

/** What one native call comes to. */
export interface Calls {
  calls: Call[];
  /** The native input that has the new input of each call that has one, or nothing if there is none such. */
  nativeInput(inputs: (RawJson | undefined)[]): unknown;
  exactInput?: Fields | undefined;
}

/** One of an agent's tools that has a counterpart in Claude Code. */
export interface Tool {
  as: string;
  /** Claude Code's name for each field that has one, by the agent's name for it. */
  fields?: Readonly<Record<string, string>>;
  /** For what takes more than a new name: the fields of Claude Code's to add, and the way back. */
  convert?: { toFormat(native: Fields): Fields; toNative(input: Fields): Fields };
}

const PATH_FIELDS = ["file_path", "path"];
/** A rewrite loses nothing that matters if it loses these. */
const HINTS = ["description", "timeout"];

/** For a tool whose input needs no translation. If it has several names, the first is the likeliest. */
export function namedCall({ raw }: NativeCall, [name = "", ...others]: readonly string[]): Calls {
  const alternatives = others.map((other) => ({ name: other, input: raw }));
  return { calls: [{ name, input: raw, alternatives }], nativeInput: ([input]) => input };
}

/** Fields that Claude Code lacks keep the agent's names, and a rewrite that leaves them out keeps them. */
export function toolCall(call: NativeCall, tool: Tool): Calls {
  const native = call.input;
  if (!isObject(native)) return namedCall(call, [tool.as]);
  const shown = inputOf(native, tool, call);

  const nativeInput: Calls["nativeInput"] = ([raw]) => {
    const wanted: Fields = JSON.parse(raw?.text ?? "{}");
    const before = fieldsOf(shown, native, tool);
    const after = Object.entries(fieldsOf(wanted, native, tool));
    const changes = after.filter(([name, value]) => !isDeepStrictEqual(value, before[name]));
    const rewritten = { ...native, ...Object.fromEntries(changes) };
    return hasAllOf(inputOf(rewritten, tool, call), withAbsolutePaths(wanted, call)) ? rewritten : undefined;
  };
  return { calls: [{ name: tool.as, input: shown }], nativeInput };
}

/** For a call that names several files or addresses. It cannot be rewritten. */
export function severalCalls(calls: Call[]): Calls {
  return { calls, nativeInput: () => undefined };
}

export function absolutePath(path: string, { cwd, home }: Pick<NativeCall, "cwd" | "home">): string {
  if (/^~(?:\/|$)/.test(path)) return home === undefined ? path : resolvePath(home, `.${path.slice(1)}`);
  if (cwd === undefined || isWindowsPath(path)) return path;
  return isWindowsPath(cwd) ? `${cwd}\\${path}` : resolvePath(cwd, path);
}

export function parsed(input: RawJson | undefined): Fields {
  return input instanceof RawJson ? JSON.parse(input.text) : {};
}

function inputOf(native: Fields, { fields = {}, convert }: Tool, call: NativeCall): Fields {
  const members = Object.entries(native);
  const own = members.filter(([name]) => !Object.hasOwn(fields, name));
  const renamed = members.flatMap(([name, value]) => (Object.hasOwn(fields, name) ? [[fields[name], value]] : []));
  // The fields that the client acts on come last, so that a look-alike beside them cannot take their place.
  return withAbsolutePaths({ ...Object.fromEntries([...own, ...renamed]), ...convert?.toFormat(native) }, call);
}

/** The native fields that an input of Claude Code's speaks of. */
function fieldsOf(input: Fields, native: Fields, { fields = {}, convert }: Tool): Fields {
  const own = Object.keys(native).flatMap((name) => (Object.hasOwn(input, name) ? [[name, input[name]]] : []));
  const renamed = Object.entries(fields).map(([name, theirs]) => [name, input[theirs]]);
  return { ...Object.fromEntries([...own, ...renamed]), ...convert?.toNative(input) };
}

function withAbsolutePaths(input: Fields, call: NativeCall): Fields {
  const paths = PATH_FIELDS.flatMap((name) => {
    const path = input[name];
    return typeof path === "string" ? [[name, absolutePath(path, call)]] : [];
  });
  return { ...input, ...Object.fromEntries(paths) };
}

function hasAllOf(input: Fields, wanted: Fields): boolean {
  return Object.entries(wanted).every(
    ([name, value]) => HINTS.includes(name) || isDeepStrictEqual(input[name] ?? false, value ?? false),
  );
}

/** The fields of a tool that calls them as Claude Code does. */
export function sameFields(...names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, name]));
}

/** A range of lines as Claude Code's `Read` takes it. Both ends count, from 1. */
export function offsetAndLimit(first: unknown, last: unknown): Fields {
  const offset = typeof first === "number" ? first : undefined;
  return { offset, limit: typeof last === "number" && last > 0 ? last - (offset ?? 1) + 1 : undefined };
}

export function firstAndLast({ offset, limit }: Fields): [first: number | undefined, last: number | undefined] {
  const first = typeof offset === "number" ? offset : undefined;
  return [first, typeof limit === "number" ? (first ?? 1) + limit - 1 : undefined];
}

/** A list of tasks as Claude Code's `TodoWrite` takes it, from one in which `text` names each task's text. */
export function todoList(list: string, text: string): Tool["convert"] {
  const mapped = (items: unknown, from: string, to: string): unknown =>
    Array.isArray(items) ? items.map((item) => ({ [to]: item?.[from], status: item?.status })) : undefined;
  return {
    toFormat: (native) => ({ [list]: undefined, todos: mapped(native[list], text, "content") }),
    toNative: ({ todos }) => ({ [list]: mapped(todos, "content", text) }),
  };
}
