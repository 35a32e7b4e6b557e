import { createRequire } from "node:module";
import type * as Levenshtein from "fastest-levenshtein";

/** The end of a message about an unknown word: the known one that was probably meant, or nothing. */
export function suggestion(word: string, known: string[], prefix = ""): string {
  const { distance } = createRequire(import.meta.url)("fastest-levenshtein") as typeof Levenshtein;
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const [best] = known
    .map((name) => ({ name, distance: distance(plain(word).slice(0, 64), plain(name)) }))
    // Two swapped letters are two edits.
    .filter(({ name, distance }) => distance <= (name.length > 3 ? 2 : 1))
    .sort((a, b) => a.distance - b.distance);
  return best ? `. Did you mean ${prefix}${best.name}?` : "";
}
