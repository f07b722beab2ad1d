import * as z from "zod";
import { GatewayError } from "./errors.ts";

export const PageQuerySchema = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().max(500).optional(),
});

export interface Page<T> {
  data: T[];
  nextCursor?: string;
}

export function pageSchema<T>(item: z.ZodType<T>): z.ZodType<Page<T>> {
  return z.object({ data: z.array(item), nextCursor: z.string().optional() });
}

/** One page of a sorted list, from a query for one more item than the page holds. */
export function pageFrom<Item>(items: Item[], limit: number, cursorOf: (item: Item) => string): Page<Item> {
  const data = items.slice(0, limit);
  const last = data.at(-1);
  return { data, nextCursor: items.length > limit && last !== undefined ? cursorOf(last) : undefined };
}

/** One page of a list that is in memory. The cursor is the id of the item before the page. */
export function pageOf<Item extends { id: string }, Shown>(
  items: readonly Item[],
  { limit, cursor }: z.infer<typeof PageQuerySchema>,
  show: (item: Item) => Shown,
): Page<Shown> {
  const start = cursor === undefined ? 0 : items.findIndex(({ id }) => id === cursor) + 1;
  if (cursor !== undefined && start === 0) {
    throw GatewayError.invalid([{ path: "cursor", message: "The list has changed. Read it again from the start" }]);
  }
  const page = items.slice(start, start + limit);
  return { data: page.map(show), nextCursor: start + limit < items.length ? page.at(-1)?.id : undefined };
}
