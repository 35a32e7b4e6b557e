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
  "length lower upper substr instr replace trim ltrim rtrim json_extract json_array_length cast",
);
const EQUALS = wordsIn("= == <> !=");
const TEXT_OPERATORS = wordsIn("like glob || -> ->>");

/** Each gives the same for the same row, which a list that is read again relies on. */
const FUNCTIONS = new Set([...TEXT_FUNCTIONS, ...wordsIn("abs round min max coalesce ifnull nullif iif typeof")]);

export const placeIn = (expression: string, at: number): string =>
  at < expression.length ? `at character ${at + 1} (${expression.slice(at, at + 20)})` : "at its end";

/** Throws a sentence that goes after the option's name. */
export function readWhere(expression: string): Where {
  const found = [...expression.matchAll(TOKEN)];
  const lower = (index: number): string => lowerAt(found, index);
  const columns: string[] = [];
  const numberOf = (name: string): number => (columns.includes(name) ? columns.indexOf(name) : columns.push(name) - 1);

  let depth = 0;
  const tokens = found.map(({ 0: written, groups = {}, index: at }, index) => {
    const refuse = (mistake: string, advice = ""): never => {
      throw new Error(`has ${mistake} ${placeIn(expression, at)}${advice && `. ${advice}`}`);
    };
    const word = lower(index);
    depth += Number(word === "(") - Number(word === ")");
    if (written === "&") refuse("a character that it cannot use", "Join conditions with AND or OR");
    if (groups.stray) refuse(/['"`[]/.test(written) ? "a quote that is not closed" : "a character that it cannot use");
    if (depth < 0) refuse("a bracket too many");
    if (lower(index - 1) === "in" && word !== "(") refuse("no list in brackets after IN");
    if (groups.text && /^[<>=!]/.test(lower(index + 1)) && found[index + 2]?.groups?.number)
      refuse("text that is compared with a number", `If it is a column's name, put it in "double quotes"`);
    // SQLite would round the quotient of two whole numbers down, and so spoil `width / height`.
    if (written === "/") return { sql: "* 1.0 /", at };
    if (word === "select") refuse("a query", "It can only read the row");
    if (columnAt(found, index) !== undefined) return { sql: columnSql(found, index, numberOf), at };
    if (groups.word && lower(index + 1) === "(" && !KEYWORDS.has(word) && !FUNCTIONS.has(word))
      refuse("an unknown function", `It knows ${[...FUNCTIONS].sort().join(", ")}`);
    return { sql: written, at };
  });
  return { columns, tokens };
}

type Token = RegExpExecArray;

const lowerAt = (tokens: Token[], index: number): string => tokens[index]?.[0].toLowerCase() ?? "";
const isTextAt = (tokens: Token[], index: number): boolean => !!tokens[index]?.groups?.text;

function columnAt(tokens: Token[], index: number): string | undefined {
  const { quoted, word } = tokens[index]?.groups ?? {};
  if (quoted) return quoted.slice(1, -1).replaceAll('""', '"');
  const isSyntax = KEYWORDS.has(lowerAt(tokens, index)) || /^(as|collate)$/.test(lowerAt(tokens, index - 1));
  return isSyntax || lowerAt(tokens, index + 1) === "(" ? undefined : word;
}

/**
 * How the column at `index` stands in SQL. To SQLite, any text is greater than any number and is false, so `N/A` would pass
 * both `score > 0.3` and `NOT nsfw`. So a cell that is no number counts as NULL, unless the condition is about text.
 */
function columnSql(tokens: Token[], index: number, numberOf: (name: string) => number): string {
  const number = numberOf(columnAt(tokens, index) as string);
  if (needsOwnText(tokens, index)) return `t${number}`;
  const isText = (column: number): string => `(typeof(n${column}) = 'text')`;
  for (const side of [1, -1]) {
    const [sign, other] = [lowerAt(tokens, index + side), columnAt(tokens, index + 2 * side)];
    if (other !== undefined && EQUALS.has(sign)) return `n${number}`;
    if (other !== undefined && /^[<>]=?$/.test(sign))
      return `iif(${isText(number)} = ${isText(numberOf(other))}, n${number}, NULL)`;
  }
  const isAboutText = conditionAround(tokens, index).some(
    (at) => isTextAt(tokens, at) || (/^(is|isnull|notnull)$/.test(lowerAt(tokens, at)) && !isTruthTest(tokens, at)),
  );
  return isAboutText ? `n${number}` : `iif(${isText(number)}, NULL, n${number})`;
}

const isTruthTest = (tokens: Token[], index: number): boolean =>
  [1, 2].some((step) => /^(true|false)$/.test(lowerAt(tokens, index + step)));

/** `sku = '007'` must not match `7`. */
function needsOwnText(tokens: Token[], index: number): boolean {
  const at = lowerAt(tokens, index + 1) === "not" ? index + 2 : index + 1;
  const [before, after] = [lowerAt(tokens, index - 1), lowerAt(tokens, at)];
  if (TEXT_OPERATORS.has(after) || TEXT_OPERATORS.has(before)) return true;
  if (EQUALS.has(before) && isTextAt(tokens, index - 2)) return true;
  if ((EQUALS.has(after) || after === "when") && isTextAt(tokens, at + 1)) return true;
  if (after === "in" && isTextAt(tokens, at + 2)) return true;
  const openFunctions: string[] = [];
  for (let each = 0; each < index; each++) {
    if (lowerAt(tokens, each) === "(") openFunctions.push(lowerAt(tokens, each - 1));
    if (lowerAt(tokens, each) === ")") openFunctions.pop();
  }
  return openFunctions.some((name) => TEXT_FUNCTIONS.has(name));
}

/** The places of the tokens between the words that join conditions. */
function conditionAround(tokens: Token[], index: number): number[] {
  const places = [index];
  const isInside = (at: number): boolean => !!tokens[at] && !/^(and|or|when|then)$/.test(lowerAt(tokens, at));
  for (const step of [1, -1]) for (let at = index + step; isInside(at); at += step) places.push(at);
  return places;
}
