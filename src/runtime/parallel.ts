/** Works through the items, so many at once. After a failure none is begun, and the first is thrown once all have ended. */
export async function inParallel<Item>(
  items: Iterator<Item>,
  atOnce: number,
  work: (item: Item) => Promise<void>,
  onFailure?: () => void,
): Promise<void> {
  const failures: unknown[] = [];
  const loop = async (): Promise<void> => {
    for (let next = items.next(); !next.done && failures.length === 0; next = items.next()) await work(next.value);
  };
  const fail = (error: unknown): void => {
    failures.push(error);
    onFailure?.();
  };
  await Promise.all(Array.from({ length: atOnce }, () => loop().catch(fail)));
  if (failures.length > 0) throw failures[0];
}
