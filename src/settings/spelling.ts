/** The end of a message about an unknown word: the known one that was probably meant, or nothing. */
export function suggestion(word: string, known: string[], prefix = ""): string {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const [best] = known
    .map((name) => ({ name, distance: distance(plain(word).slice(0, 64), plain(name)) }))
    .filter(({ name, distance }) => distance <= (name.length > 5 ? 2 : 1))
    .sort((a, b) => a.distance - b.distance);
  return best ? `. Did you mean ${prefix}${best.name}?` : "";
}

/** Letters to add, drop, change or swap with a neighbour. */
function distance(a: string, b: string): number {
  const costs: number[][] = [];
  const cost = (i: number, j: number): number => (i === 0 || j === 0 ? i + j : (costs[i]?.[j] as number));
  for (let i = 1; i <= a.length; i++) {
    const line: number[] = [];
    costs[i] = line;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const changed = cost(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      line[j] = Math.min(cost(i - 1, j) + 1, cost(i, j - 1) + 1, changed, swapped ? cost(i - 2, j - 2) + 1 : Infinity);
    }
  }
  return cost(a.length, b.length);
}
