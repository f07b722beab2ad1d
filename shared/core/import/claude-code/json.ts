import { MAX_CONFIG_BYTES, MAX_JSON_DEPTH } from "../../../protocol/limits.ts";
import { type Jsonc, JsoncError, readJsonc } from "../../../util/json/jsonc.ts";
import { type Report, UnusableFile } from "./report.ts";

/**
 * Several times what a thousand hooks need. It also bounds how many findings a file can cause.
 * @limit Imports: JSON values in a file
 */
const MAX_VALUES = 50_000;

/** The value that a file holds, with a warning for what is not standard JSON. Throws an `UnusableFile`. */
export function parseJson(text: string, report: Report): unknown {
  const { value, commentLine, trailingCommaLine, repeatedKeys } = read(text);

  const tolerated = "Hookyard reads it, but it is not standard JSON.";
  if (commentLine) report.warn([], `Line ${commentLine} has a comment. ${tolerated}`);
  if (trailingCommaLine) report.warn([], `Line ${trailingCommaLine} has a trailing comma. ${tolerated}`);
  for (const { path, line } of repeatedKeys) {
    report.warn(
      path,
      `This key comes again on line ${line}, and only its last value counts. Merge the values into one.`,
    );
  }
  return value;
}

function read(text: string): Jsonc {
  if (text.length > MAX_CONFIG_BYTES) {
    throw new UnusableFile([], `The file is over the limit of ${MAX_CONFIG_BYTES} bytes.`);
  }
  if (text.trim() === "") throw new UnusableFile([], 'The file is empty. A file with no hooks is {"hooks": {}}.');
  try {
    return readJsonc(text, { maxValues: MAX_VALUES, maxDepth: MAX_JSON_DEPTH });
  } catch (error) {
    throw error instanceof JsoncError ? new UnusableFile([], `The file ${error.message}`) : error;
  }
}
