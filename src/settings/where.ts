/**
 * Reads the expression of `--where` far enough to know its columns, and to let nothing through that could read more than the
 * row. SQLite would take a mistyped name in double quotes for text, so each name is replaced here.
 */

/** A column stands in SQL as `n0`, `n1` and so on, where numbers are numbers; or as `t0`, `t1`, where it is the cell's own text. */
export interface Where {
  columns: string[];
  /** Each with its place in the expression, from 0. */
  tokens: { sql: string; at: number }[];
}

const TOKEN = new RegExp(
  [
    /(?<text>'(?:[^']|'')*')/,
    /(?<quoted>"(?:[^"]|"")*"|`[^`]*`|\[[^\]]*\])/,
    /(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)/,
    /(?<word>[\p{L}_][\p{L}\p{M}\p{N}_]*)/u,
    /(?<sign>->>?|\|\||<[=>]|[>!=]=|[-+*/%<>=(),])/,
    /(?<stray>\S)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gu",
);

const wordsIn = (text: string): Set<string> => new Set(text.split(/\s+/));

const KEYWORDS =
  wordsIn(`and or not is null isnull notnull in like glob escape between case when then else end as collate
  true false distinct from`);

/** These take the cell's own text, with its leading zeros. */
const TEXT_FUNCTIONS = wordsIn(
  "length lower upper substr instr replace trim ltrim rtrim json_extract json_array_length",
);
const TEXT_OPERATORS = wordsIn("like glob || -> ->>");

/** Each gives the same for the same row, which a list that is read again relies on. */
const FUNCTIONS = new Set([...TEXT_FUNCTIONS, ...wordsIn("abs round min max coalesce ifnull nullif iif typeof cast")]);

export const placeIn = (expression: string, at: number): string =>
  at < expression.length ? `at character ${at + 1} (${expression.slice(at, at + 20)})` : "at its end";

/** Throws a sentence that goes after the option's name. */
export function readWhere(expression: string): Where {
  const found = [...expression.matchAll(TOKEN)];
  const lower = (index: number): string => found[index]?.[0].toLowerCase() ?? "";
  const isNumber = (index: number): boolean => !!found[index]?.groups?.number;
  const columns: string[] = [];

  const column = (name: string, index: number): string => {
    if (!columns.includes(name)) columns.push(name);
    const number = columns.indexOf(name);
    const after = lower(index + 1) === "not" ? index + 2 : index + 1;
    const isArgument = lower(index - 1) === "(" && TEXT_FUNCTIONS.has(lower(index - 2));
    if (isArgument || TEXT_OPERATORS.has(lower(after)) || lower(index - 1) === "||") return `t${number}`;
    // To SQLite, any text is greater than any number, so `N/A` would pass `score > 0.3`.
    const isOrdered = (sign: string): boolean => /^([<>]=?|between)$/.test(sign);
    const meetsNumber =
      (isOrdered(lower(after)) && isNumber(after + (lower(after + 1) === "-" ? 2 : 1))) ||
      (isOrdered(lower(index - 1)) && isNumber(index - 2));
    return meetsNumber ? `iif(typeof(n${number}) = 'text', NULL, n${number})` : `n${number}`;
  };

  let depth = 0;
  const tokens = found.map(({ 0: written, groups = {}, index: at }, index) => {
    const refuse = (mistake: string, advice = ""): never => {
      throw new Error(`has ${mistake} ${placeIn(expression, at)}${advice && `. ${advice}`}`);
    };
    const word = lower(index);
    depth += Number(word === "(") - Number(word === ")");
    if (groups.stray) refuse(/['"`[]/.test(written) ? "a quote that is not closed" : "a character that it cannot use");
    if (depth < 0) refuse("a bracket too many");
    if (lower(index - 1) === "in" && word !== "(") refuse("no list in brackets after IN");
    if (groups.quoted) return { sql: column(written.slice(1, -1).replaceAll('""', '"'), index), at };
    if (!groups.word || KEYWORDS.has(word) || /^(as|collate)$/.test(lower(index - 1))) return { sql: written, at };
    if (word === "select") refuse("a query", "It can only read the row");
    if (lower(index + 1) !== "(") return { sql: column(written, index), at };
    if (!FUNCTIONS.has(word)) refuse("an unknown function", `It knows ${[...FUNCTIONS].sort().join(", ")}`);
    return { sql: written, at };
  });
  return { columns, tokens };
}
