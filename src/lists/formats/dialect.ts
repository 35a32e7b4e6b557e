/** Tells from a list's first lines whether it is a table, and with which delimiter. */

import { UsageError } from "../../model/errors.js";
import { unwrapped } from "../entries.js";
import { type LineBatch, withoutNote } from "../lines.js";
import type { Context } from "../row.js";
import { ANY_EXTENSION, endsInExtension, FILE_EXTENSION, Likeness, likeness, looksLikePath } from "../urls.js";
import { filled, findHeader, isBlank, isComment, type TableHead } from "./header.js";
import { type Dialect, RecordReader, type TableRecord } from "./records.js";

export interface TableShape extends Dialect, TableHead {
  width: number;
  sample: TableRecord[];
}

interface Candidate extends TableShape {
  /** The header names a column that we look for. */
  named: boolean;
  /** The share of the records that have a URL and the usual width. */
  fit: number;
  /** The mean length of the URL cells. */
  length: number;
  /** Most lines have a cell before the URL, or a tab between it and other text. */
  evident: boolean;
}

const SAMPLE_LINES = 1000;
const NEARLY_ALL = 0.9;
const NOTE_AFTER_URL = /^[^\t,;|#]*[^\s,;|#] +#/;
const COMMA_AFTER_FILE = new RegExp(String.raw`/[^/?,]*\.(${FILE_EXTENSION}),`, "i");
/** An extension that is not well known counts only in lower case, unlike the end of `St.Louis,_Missouri`. */
const COMMA_AFTER_OTHER_FILE = new RegExp(`[^/]/[^/?,]*${ANY_EXTENSION},`);
const ENDS_AS_FILE = new RegExp(String.raw`\.(${FILE_EXTENSION})$`, "i");
/** Undefined for a list that is plain text. With `certain`, the name or `--format` has said that it is a table. */
export function detectTable(batches: LineBatch[], context: Context, certain: boolean): TableShape | undefined {
  const written = batches.flatMap((batch) => batch.lines).slice(0, SAMPLE_LINES);
  // A delimiter in a note tells nothing.
  const lines = written.map((line) =>
    NOTE_AFTER_URL.test(line.slice(0, 4096)) && likeness(line.trim()) > Likeness.none ? withoutNote(line) : line,
  );
  const stated = /^"?sep=(.)"?$/i.exec(lines[0] ?? "")?.[1];
  const delimiters = context.options.format === "tsv" ? ["\t"] : stated ? [stated] : ["\t", ",", ";", "|"];
  const mayBeTable = certain || stated !== undefined;
  const candidates = [...delimiters.filter((delimiter) => lines.some((line) => line.includes(delimiter))), ""].map(
    (delimiter) => examine(lines, delimiter, context, mayBeTable),
  );
  const usable = candidates.filter(({ delimiter, width, header, evident, fit, named }) => {
    if (delimiter === "") return mayBeTable || named;
    return width > 1 && (named || (fit >= 0.5 && (mayBeTable || evident || (header && !isProse(header)))));
  });
  const rank = (shape: Candidate): number[] => [
    Number(shape.named),
    Number(shape.width > 1),
    Number(!!shape.header),
    Math.round(shape.fit * 10),
    Number(shape.evident),
    -shape.length,
  ];
  const [best] = usable.sort(
    (a, b) =>
      rank(b)
        .map((value, index) => value - (rank(a)[index] as number))
        .find(Boolean) ?? 0,
  );
  const entries = lines.filter((line) => !/^\s*(#|$)/.test(line));
  if (!best?.delimiter && !context.options.format && isPartedBySpaces(entries, context))
    return examine(lines, " ", context, true);
  if (best && (best.fit > 0 || best.named)) return best;
  if (mayBeTable) return candidates.find(({ width }) => width > 1) ?? best;

  const hasCommaAfterFile = (line: string): boolean =>
    [COMMA_AFTER_FILE, COMMA_AFTER_OTHER_FILE].some((pattern) => pattern.test(line.slice(0, 4096)));
  if (entries.length > 0 && entries.filter(hasCommaAfterFile).length >= entries.length * NEARLY_ALL) {
    throw new UsageError(
      `${context.label} may be a table without a header, or URLs with commas: say which with --format csv or --format text`,
    );
  }
  return undefined;
}

/** A comment that has a comma as a sentence has it is too little to make a table of URLs with commas. */
function isProse({ cells: [first = "", ...rest] }: TableRecord): boolean {
  return first.startsWith("#") && rest.some((cell) => cell.startsWith(" "));
}

/** Below any titles, nearly every line is a file's URL and the same number of other words. */
function isPartedBySpaces(entries: string[], { options }: Context): boolean {
  const lines = entries.map((line) => withoutNote(line).trim().split(/\s+/, 1000).map(unwrapped));
  const isFile = ([url = ""]: string[]): boolean =>
    endsInExtension(url) && (likeness(url) >= Likeness.hostAndPath || options.base !== undefined);
  const start = lines.findIndex((words) => isFile(words) || likeness(words[0] ?? "") > Likeness.none);
  const rows = lines.slice(start).filter((cells) => !isBlank({ line: 0, cells }));
  const widths = rows
    .filter((words) => isFile(words) && !words.slice(1).some((word) => likeness(word) === Likeness.absolute))
    // In `Mr.bean at home.jpg` the file's name goes on to the end.
    .filter((words) => ENDS_AS_FILE.test(words[0] as string) || !ENDS_AS_FILE.test(words.at(-1) as string))
    .map((words) => words.length);
  const width = mostCommon(widths);
  return width > 1 && widths.filter((other) => other === width).length >= rows.length * NEARLY_ALL;
}

function examine(lines: string[], delimiter: string, context: Context, certain: boolean): Candidate {
  const dialect = { delimiter, quoting: delimiter === "\t" ? isQuotedTsv(lines) : delimiter !== " " };
  const reader = new RecordReader(dialect, context.label);
  return shapeOf([...reader.read({ first: 1, lines }), ...reader.end()], dialect, context, certain);
}

/** From a table's first records. */
export function shapeOf(first: TableRecord[], dialect: Dialect, { options }: Context, certain: boolean): Candidate {
  const { delimiter } = dialect;
  const records = first.filter((record) => !isBlank(record));
  const takesPaths = options.base !== undefined && (certain || delimiter === "\t");
  const tests = [
    (cell: string): boolean => likeness(cell) >= Likeness.hostAndPath,
    (cell: string): boolean => (takesPaths ? looksLikePath(cell) : certain && likeness(cell) === Likeness.host),
  ];
  const holdsUrl = (record: TableRecord, test: (cell: string) => boolean): boolean =>
    !isComment(record) && record.cells.some((cell) => test(unwrapped(cell)));
  const isUrl = tests.find((test) => records.some((record) => holdsUrl(record, test))) ?? (() => false);
  const data = records.filter((record) => holdsUrl(record, isUrl));
  const width = mostCommon((data.length > 0 ? data : records).map(({ cells }) => cells.length));
  const columnOf = ({ cells }: TableRecord): number => cells.findIndex((cell) => isUrl(unwrapped(cell)));
  const column = mostCommon(data.map(columnOf));

  const body = { data, width, column, columnOf, isUrl, byWords: delimiter === " " };
  const { named, ...head } = findHeader(records, body, options, certain);
  const sample = records.filter((record) => record.line >= head.start && !isComment(record));
  const fitting = data.filter(({ cells }) => cells.length === width);
  const isEvident = (record: TableRecord): boolean =>
    delimiter === "\t"
      ? filled(record).some((cell) => !isUrl(unwrapped(cell)))
      : (columnOf(record) > 0 && record.cells[0]?.trim() !== "") || (columnOf(record) > 0 && width > 2);
  const cellLength = ({ cells }: TableRecord): number =>
    (cells[column] ?? "").replace(/;\w+=.*/, "").length + Number(/^\w+=/.test(cells[column + 1] ?? ""));
  return {
    ...dialect,
    ...head,
    sample,
    width: named ? named.cells.length : width,
    named: named !== undefined,
    fit: fitting.length / Math.max(sample.length, 1),
    length: fitting.reduce((sum, record) => sum + cellLength(record), 0) / Math.max(fitting.length, 1),
    evident: data.filter(isEvident).length > data.length / 2,
  };
}

/** Spreadsheets quote TSV as they do CSV. That shows in doubled quotes or a quoted URL, with no quote state bare. */
function isQuotedTsv(lines: string[]): boolean {
  const text = lines.join("\n");
  if (!/(^|\t)"([^"\t]*""|https?:|url"|[^"\t\n]*\n[^"\t]*"(\t|$))/im.test(text)) return false;
  const reader = new RecordReader({ delimiter: "\t", quoting: true }, "");
  const cells = [...reader.read({ first: 1, lines }), ...reader.end()]
    .slice(0, lines.length < SAMPLE_LINES ? undefined : -50)
    .flatMap((record) => record.cells);
  let at = 0;
  for (const cell of cells.filter((cell) => cell.includes('"'))) {
    const quoted = `"${cell.replaceAll('"', '""')}"`;
    at = text.indexOf(quoted, at);
    if (at < 0) return false;
    at += quoted.length;
  }
  return true;
}

function mostCommon(values: number[]): number {
  const counts = new Map<number, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? 0;
}
