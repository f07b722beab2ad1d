export interface PathInput {
  param?: Record<string, string>;
  /** Members that are `undefined` are left out. */
  query?: Record<string, string | number | boolean | undefined>;
}

/** Fills in a path such as `/v1/hooks/:id`, and adds its query. */
export function fillPath(path: string, { param = {}, query = {} }: PathInput): string {
  const filled = path.replace(/(?<=\/):(\w+)/g, (_, name) => encodeURIComponent(param[name] ?? ""));
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)])).toString();
  return search ? `${filled}?${search}` : filled;
}
