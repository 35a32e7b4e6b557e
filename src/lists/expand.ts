/** `--expand`: ranges and sets in a URL, as curl reads them. No URL is made before it is wanted. */
import { UsageError } from "../model/errors.js";
import { masked } from "../model/urls.js";

interface Part {
  count: number;
  at(index: number): string;
}

/** An escaped character, an IPv6 address, a set, a range, or a bracket that is none of those. */
const TOKEN = /\\([[\]{}])|(?<=\/\/|@)(\[[\da-f.]*:[\da-f:.]*\])|\{([^{}]*)\}|\[([^[\]]+)\]|(\[\]|[^[\]{}])|./gis;

const RANGE = /^(?:(\d+)-(\d+)|([a-z])-([a-z])|([A-Z])-([A-Z]))(?::(\d+))?$/;

export const looksExpandable = (url: string): boolean =>
  /\[(\d+-\d+|[a-z]-[a-z])(:\d+)?\]|\{[^{}]*,[^{}]*\}/i.test(url);

/** The URLs from the one at index `from` on. The last part changes fastest. A mistake throws at once. */
export function expand(pattern: string, from = 0): Iterable<string> {
  const refuse = (reason: string): never => {
    throw new UsageError(`--expand: ${masked(pattern)} ${reason}`);
  };
  const parts = [...pattern.matchAll(TOKEN)].map(([token, escaped, address, set, range, plain]): Part => {
    if (range !== undefined)
      return rangeOf(range) ?? refuse(`has ${token}, which is no range such as [001-500] or [a-f]`);
    const texts = set?.split(",") ?? [
      escaped ?? address ?? plain ?? refuse(`has a lone ${token}: write it as \\${token}`),
    ];
    return { count: texts.length, at: (index) => texts[index] as string };
  });
  const total = parts.reduce((product, { count }) => product * count, 1);
  if (!Number.isSafeInteger(total)) refuse("stands for too many URLs");
  function* urls(): Generator<string> {
    for (let index = from; index < total; index++) {
      let [url, rest] = ["", index];
      for (const { count, at } of parts.toReversed()) {
        url = at(rest % count) + url;
        rest = Math.floor(rest / count);
      }
      yield url;
    }
  }
  return urls();
}

function rangeOf(text: string): Part | undefined {
  const [, ...found] = RANGE.exec(text) ?? [];
  const step = Number(found.pop() ?? 1);
  const [first, last] = found.filter((end) => end !== undefined);
  if (first === undefined || last === undefined) return undefined;
  const isNumber = /\d/.test(first);
  const [start, end] = [first, last].map((each) => (isNumber ? Number(each) : each.charCodeAt(0))) as [number, number];
  if (end < start || step < 1 || !Number.isSafeInteger(end)) return undefined;
  const show = (value: number): string =>
    isNumber ? String(value).padStart(first.length, "0") : String.fromCharCode(value);
  return { count: Math.floor((end - start) / step) + 1, at: (index) => show(start + index * step) };
}
