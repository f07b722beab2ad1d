import * as z from "zod";
import { tryParseJson } from "../../../util/text.ts";

/** Lines and columns count from 1. */
export interface Position {
  line: number;
  column: number;
}

/** From this position on, a bundle's code comes from this file. A library's lines are not kept, and given as 0. */
export interface Origin extends Position {
  file: string;
  fileLine: number;
}

const MARK = "\n//# hookyardLines=";

const LineTableSchema = z.object({
  /** The length of the code. An edit moves the lines, so it must void the table. */
  chars: z.int(),
  files: z.array(z.string()),
  /** Line, column, index of the file, and line in it. */
  origins: z.array(z.tuple([z.int(), z.int(), z.int(), z.int()])),
});

type Row = z.infer<typeof LineTableSchema>["origins"][number];

/** Ends code with a comment that says where its parts came from, and so travels wherever the source does. */
export function withLineTable(code: string, origins: readonly Origin[]): string {
  const files = [...new Set(origins.map(({ file }) => file))];
  const rows: Row[] = [];
  for (const [at, { line, column, file, fileLine }] of origins.entries()) {
    const [last, index] = [rows.at(-1), files.indexOf(file)];
    if (last?.[2] === index && fileLineAt(last, line) === fileLine) continue;
    // A line's indentation belongs to what follows it.
    rows.push([line, origins[at - 1]?.line === line ? column : 1, index, fileLine]);
  }
  return `${code}${MARK}${JSON.stringify({ chars: code.length, files, origins: rows })}\n`;
}

/** Names positions as the code's author knows them: `guard.ts:12` if the code came from files, and else `line 12`. */
export function placeNamer(source: string): (position: Position) => string {
  const start = source.lastIndexOf(MARK);
  const json = start === -1 ? undefined : tryParseJson(source.slice(start + MARK.length));
  const table = LineTableSchema.safeParse(json).data;

  return ({ line, column }) => {
    if (table?.chars !== start) return `line ${line}`;
    const row = table.origins.findLast((row) => row[0] < line || (row[0] === line && row[1] <= column));
    if (!row) return `line ${line}`;
    const fileLine = fileLineAt(row, line);
    return `${table.files[row[2]]}${fileLine > 0 ? `:${fileLine}` : ""}`;
  };
}

/** Until the next row, each line of the code is one more line of the file. */
function fileLineAt([firstLine, , , fileLine]: Row, line: number): number {
  return fileLine === 0 ? 0 : fileLine + line - firstLine;
}
