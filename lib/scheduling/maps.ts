interface Table<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The value under `key`, which is made on first use. */
export function entry<Key, Value>(table: Table<Key, Value>, key: Key, make: (key: Key) => NoInfer<Value>): Value {
  let value = table.get(key);
  if (value === undefined) table.set(key, (value = make(key)));
  return value;
}

/** Changes a count and returns it. Zeros are not kept, so the map's size is the number of keys in use. */
export function bump<Key>(counts: Map<Key, number>, key: Key, change: number): number {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
  return count;
}
