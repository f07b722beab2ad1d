interface Cache<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The value under this key, which is built and kept if there is none. */
export function cached<Key, Value>(cache: Cache<Key, Value>, key: Key, build: () => Value): Value {
  const known = cache.get(key);
  if (known !== undefined) return known;

  const value = build();
  cache.set(key, value);
  return value;
}
