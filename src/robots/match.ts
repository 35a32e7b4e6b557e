/** Matches a URL against the rules of a robots.txt, by RFC 9309. */

export type Rules = [allow: boolean, pattern: string][];

/** Both sides are compared with unreserved characters bare and all else beyond ASCII's reserved ones escaped. */
function normal(text: string): string {
  return text.replace(/%[\da-f]{2}|[^\w\-.~:/?#[\]@!$&()*+,;=]/gi, (found) => {
    const code = found.length > 1 ? Number.parseInt(found.slice(1), 16) : found.charCodeAt(0);
    const bare = String.fromCharCode(code);
    return /[\w\-.~]/.test(bare) ? bare : `%${code.toString(16).toUpperCase().padStart(2, "0")}`;
  });
}

/** Normal patterns, the one that wins first: the longest, and of two equally long the one that says `onTie`. */
export function ordered(rules: Rules, onTie = true): Rules {
  return rules
    .map(([allow, pattern]): Rules[number] => [allow, normal(pattern).replace(/\$(?!$)/g, "%24")])
    .sort(([allowA, a], [allowB, b]) => b.length - a.length || Number(allowB === onTie) - Number(allowA === onTie));
}

/** `rules` are `ordered`. `path` has the query. */
export function allows(rules: Rules, path: string): boolean {
  const subject = normal(path).replaceAll("*", "%2A").replaceAll("$", "%24");
  return path === "/robots.txt" || (rules.find(([, pattern]) => matches(pattern, subject))?.[0] ?? true);
}

/** Takes each piece at its first place, which needs no backtracking. */
function matches(pattern: string, path: string): boolean {
  const anchored = pattern.endsWith("$");
  const [first = "", ...rest] = (anchored ? pattern.slice(0, -1) : pattern).split("*");
  if (!path.startsWith(first)) return false;
  if (anchored && rest.length === 0) return path === first;
  const last = anchored ? (rest.pop() as string) : "";
  let at = first.length;
  for (const piece of rest) {
    const found = path.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return path.length - last.length >= at && path.endsWith(last);
}
