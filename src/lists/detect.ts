/** Tells a list's format by its content, with the extension as a hint, and opens it. */
import { UsageError } from "../model/errors.js";
import { unwrapped } from "./entries.js";
import { withoutUrls } from "./errors.js";
import { ARIA2_OPTION, openAria2 } from "./formats/aria2.js";
import { isChecksumFile, openChecksums } from "./formats/checksums.js";
import { detectTable } from "./formats/dialect.js";
import { COMMENT, openJsonArray, openJsonLines } from "./formats/json.js";
import { openTable } from "./formats/table.js";
import { openText } from "./formats/text.js";
import { type LineBatch, linesOf } from "./lines.js";
import { Lookahead } from "./lookahead.js";
import { COLUMN_OPTIONS, type Context, type Opened } from "./row.js";
import { areMirrors, Likeness, likeness } from "./urls.js";

/** How much of a list is looked at, and how far its first URL is looked for. */
const SAMPLE = { lines: 1000, length: 1 << 20, withoutUrl: 100_000 };

const LEADING_COMMENTS = new RegExp(`^((${COMMENT.source}).*[\\r\\n]+)+`);

/** At the start of a line or after another command, and followed by an option, a URL, a variable or more lines. */
const DOWNLOAD_COMMAND =
  /(^\s*|(&&|;|\bnohup|\bsudo) +)(\/\S*\/)?(wget2?|curl)(\.exe)? +(--?\w|\\\s*$|["']?(\$|[\w.-]+(:\/|\.\w+)\/))/;

const TABLE_EXTENSION = /\.(csv|tsv|psv|tab)(\.gz)?$/i;

export async function openTextual(source: AsyncIterable<string>, context: Context, isPipe: boolean): Promise<Opened> {
  const texts = new Lookahead(source);
  const startOf = (seen: string[]): string => seen.join("").trimStart();
  const isPlenty = (seen: string[]): boolean => seen.join("").length >= SAMPLE.length / 16;
  const start = startOf(await texts.look(isPlenty, (seen) => isPipe && startOf(seen).includes("\n")));
  const format = context.options.format ?? structuredFormat(start, context.label);
  if (format === "jsonl") return openJsonLines(texts, context);
  if (format === "json") return openJsonArray(texts, context);
  if (format === "sitemap") return (await import("./formats/sitemap.js")).openSitemap(texts, context);
  return openLines(new Lookahead(linesOf(texts, context.label)), context, isPipe);
}

function structuredFormat(start: string, label: string): "jsonl" | "json" | "sitemap" | undefined {
  const lines = start.replace(LEADING_COMMENTS, "").split(/[\r\n]\s*/, 2);
  const [first = "", second] = lines.map((line) => line.trimEnd());
  if (/^<(\?xml|!|([\w-]+:)?(urlset|sitemapindex)|html|head|rss)/i.test(start)) return "sitemap";
  if (/\.(jsonl|ndjson)(\.gz)?$/i.test(label) && /^[[{"]/.test(first) && first !== "[") return "jsonl";
  if (/^\{\s*("|$)/.test(first)) return first.endsWith("}") || !second || /^\{.*\}$/s.test(second) ? "jsonl" : "json";
  if (/^\[\s*([[{"\]]|$|[\d-]+\s*,|null)/.test(first))
    return first.endsWith("]") && second?.startsWith("[") ? "jsonl" : "json";
  return undefined;
}

async function openLines(lines: Lookahead<LineBatch>, context: Context, isPipe: boolean): Promise<Opened> {
  const { label, options } = context;
  const { format, base } = options;
  const found = { batches: 0, lines: 0, length: 0, url: false };
  const isPlenty = (seen: LineBatch[]): boolean => {
    for (const batch of seen.slice(found.batches)) {
      found.batches++;
      found.lines += batch.lines.length;
      found.length += batch.lines.join().length;
      found.url ||= batch.lines.some((line) => holdsUrl(line, base));
    }
    return found.url
      ? found.lines >= SAMPLE.lines || found.length >= SAMPLE.length
      : found.lines >= SAMPLE.withoutUrl || found.length >= 4 * SAMPLE.length;
  };
  const sample = await lines.look(isPlenty, () => isPipe && found.url);
  if (format === "text") return openText(lines, context);
  const entries = sample.flatMap((batch) => batch.lines).filter((line) => !/^\s*(#|$)/.test(line));
  if (format === "aria2" || (!format && isAria2(entries))) return openAria2(lines, context);
  const namesColumns = COLUMN_OPTIONS.some((name) => options[name]);
  const isTable = format !== undefined || namesColumns || TABLE_EXTENSION.test(label);
  if (format === "script" || (!isTable && isScript(sample[0]?.lines[0] ?? "", entries)))
    return (await import("./formats/script.js")).openScript(lines, context);
  if (!isTable && listsMirrors(entries)) return openAria2(lines, context);
  if (!format && !namesColumns && isChecksumFile(sample)) {
    if (base) return openChecksums(lines, context);
    throw new UsageError(
      `${label} is a checksum file: give the URL of its folder with --base, or give it as --checksums beside a list`,
    );
  }
  // A lone line without a URL is taken for a header.
  if (lines.ended && entries.length <= (found.url ? 0 : 1)) throw withoutUrls(label, false);
  const shape = detectTable(sample, context, isTable);
  if (lines.ended && shape?.header && shape.sample.length === 0 && entries.length < SAMPLE.lines)
    throw withoutUrls(label, false);
  const opened = shape ? openTable(lines, shape, context) : openText(lines, context);
  if (!found.url && (lines.ended || !shape)) throw withoutUrls(label, true);
  return opened;
}

function holdsUrl(line: string, base: string | undefined): boolean {
  if (/^\s*(# |$)/.test(line)) return false;
  return (
    base !== undefined ||
    line.split(/[\t,;|]/, 1000).some((cell) => likeness(unwrapped(cell).replace(/^"/, "")) > Likeness.none)
  );
}

/** Every line is URLs alone, and those that share a line, tab apart, name one file on different hosts. */
function listsMirrors(entries: string[]): boolean {
  const cellsOf = (line: string): string[] => line.trim().split(/\t+/, 1000);
  return entries.some((line) => line.trim().includes("\t")) && entries.every((line) => areMirrors(cellsOf(line)));
}

/** It has a `#!` line, or at least half of the lines that hold a URL belong to `wget` or `curl` commands. */
function isScript(firstLine: string, entries: string[]): boolean {
  if (/^#! ?\/\S*bin\//.test(firstLine)) return true;
  const isCommand = (line: string): boolean => DOWNLOAD_COMMAND.test(line.slice(0, 4096));
  const others = entries.filter(
    (line, index) => line.includes("://") && !isCommand(line) && !entries[index - 1]?.trimEnd().endsWith("\\"),
  );
  return entries.filter(isCommand).length >= Math.max(others.length, 1);
}

/** An option line stands under a line that starts with a URL. */
function isAria2(entries: string[]): boolean {
  return entries.some(
    (line, index) =>
      ARIA2_OPTION.test(line) && /^[a-z]+:\/\/[^"]*$/i.test(entries[index - 1] ?? "") && !line.trim().includes("\t"),
  );
}
