import { createReadStream } from "node:fs";
import { InvalidArgumentError } from "commander";
import { MAX_BODY_BYTES } from "../../shared/protocol/limits.ts";
import { hasCode } from "../base/files.ts";

/** The bytes of a file that is to be sent to the gateway, or of standard input for `-`. */
export async function readInput(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > MAX_BODY_BYTES)
        throw new Error(`${file} is larger than the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB.`);
      chunks.push(chunk);
    }
  } catch (error) {
    if (hasCode(error, "ENOENT")) throw new Error(`There is no file ${file}.`);
    if (hasCode(error, "EISDIR")) throw new Error(`${file} is a folder. Name a file in it.`);
    throw error;
  }
  return Buffer.concat(chunks);
}

/** An option's parser. */
export function integerBetween(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = Number(text);
    if (/^\d+$/.test(text) && value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

/** The parser of an option that can be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
