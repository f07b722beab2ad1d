/** A condition holds, fails, or depends on something that is known only when the command runs. */
export const NO = 0;
export const UNSURE = 1;
export const YES = 2;
export type Truth = typeof NO | typeof UNSURE | typeof YES;

export function both(a: Truth, b: Truth): Truth {
  return a < b ? a : b;
}

export function either(a: Truth, b: Truth): Truth {
  return a > b ? a : b;
}

export function not(truth: Truth): Truth {
  return (YES - truth) as Truth;
}

export function some<Item>(items: readonly Item[], test: (item: Item) => Truth): Truth {
  let truth: Truth = NO;
  for (const item of items) {
    truth = either(truth, test(item));
    if (truth === YES) break;
  }
  return truth;
}

export function every<Item>(items: readonly Item[], test: (item: Item) => Truth): Truth {
  return not(some(items, (item) => not(test(item))));
}
