import { ApiError } from "./api.ts";

// From what is typed in a field to what the API takes. An empty field is a value left out.

export type Pair = [name: string, value: string];

export function textOf(typed: string): string | undefined {
  return typed.trim() || undefined;
}

export function numberOf(typed: string, path: string): number | undefined {
  if (!typed.trim()) return undefined;
  if (!/^-?\d+(\.\d+)?$/.test(typed.trim())) throw fieldFault(path, "Expected a number, in digits only");
  return Number(typed);
}

export function listOf(typed: string, separator = /[,\n]/): string[] | undefined {
  const items = typed.split(separator).flatMap((item) => textOf(item) ?? []);
  return items.length > 0 ? items : undefined;
}

export function headersOf(pairs: Pair[], path: string): Record<string, string> | undefined {
  const filled = pairs.filter(([name, value]) => name || value).map(([name, value]): Pair => [name.trim(), value]);
  const names = filled.map(([name]) => name.toLowerCase());
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) throw fieldFault(path, `"${repeated}" is there twice. Remove one`);
  return filled.length > 0 ? Object.fromEntries(filled) : undefined;
}

export function objectOf(typed: string, path: string): Record<string, unknown> | undefined {
  try {
    return typed.trim() ? JSON.parse(typed) : undefined;
  } catch (error) {
    throw fieldFault(path, `Not valid JSON: ${(error as Error).message}`);
  }
}

/** The name of an item to add, which goes in the path. */
export function newNameOf(typed: string, existing: { name: string }[] = []): string {
  const name = typed.trim();
  if (!name) throw fieldFault("name", "Give it a name");
  if (existing.some((item) => item.name === name))
    throw fieldFault("name", "That name is taken. Edit that one instead");
  return name;
}

/** In the API's own shape, so that the form shows it in the same way. */
function fieldFault(path: string, message: string): ApiError {
  return new ApiError("invalid", `${path}: ${message}`, [{ path, message }]);
}
