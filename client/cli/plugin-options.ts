/** The values of repeated `--option KEY=VALUE`. A bare `KEY` takes the variable of that name, and so stays out of `ps`. */
export function optionValues(pairs: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, key, value = key && process.env[key]] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(pair) ?? [];
      if (value === undefined)
        throw new Error("Write an option as KEY=VALUE, or as the KEY of a variable that is set.");
      return [key, value];
    }),
  );
}
