/** A sitemap: each `url/loc`, with the entry's other plain elements as its columns. */

import { Parser } from "htmlparser2";
import { UsageError } from "../../model/errors.js";
import type { Row } from "../../model/row.js";
import { makeRow } from "../entries.js";
import { SitemapIndex } from "../errors.js";
import { MAX_RECORD, piecesOf, tooLong } from "../lines.js";
import { Lookahead } from "../lookahead.js";
import type { Context, Opened } from "../row.js";

const COLUMNS = new Set(["loc", "lastmod", "changefreq", "priority"]);

/** The protocol's own bounds for an index. */
const INDEX = { sitemaps: 50_000, urlLength: 2048 };
const MAX_DEPTH = 256;

export async function openSitemap(texts: AsyncIterable<string>, context: Context): Promise<Opened> {
  const batches = new Lookahead(batchesOf(texts, context));
  await batches.look((seen) => seen.length > 0);
  return { description: "sitemap", batches, fixedColumns: [...COLUMNS].filter((name) => name !== "loc") };
}

async function* batchesOf(texts: AsyncIterable<string>, context: Context): AsyncGenerator<Row[]> {
  const { label } = context;
  const position = { line: 1 };
  const open: string[] = [];
  const sitemaps: string[] = [];
  let [root, prefix] = ["", ""];
  let entry: Record<string, string> = {};
  let [rows, line, sinceEntry] = [[] as Row[], 0, 0];
  const parser = new Parser(
    {
      onopentagname(name) {
        if (open.length === 0) [, prefix = "", root = ""] = /^(.*:)?(.*)$/s.exec(name) ?? [];
        if (open.length === 0 && root !== "urlset" && root !== "sitemapindex") {
          throw new UsageError(
            `${label} is ${/html/i.test(root) ? "a web page" : "XML"}, not a sitemap or a list: give a file of URLs`,
          );
        }
        if (open.push(name.startsWith(prefix) ? name.slice(prefix.length) : ` ${name}`) > MAX_DEPTH) {
          throw new UsageError(`${label}, line ${position.line}: the elements are nested too deeply for a sitemap`);
        }
        if (open.length === 2 || open[2] === "loc") line = position.line;
      },
      ontext(text) {
        const name = open[2] as string;
        if (open.length === 3 && COLUMNS.has(name)) entry[name] = (entry[name] ?? "") + text;
      },
      onclosetag() {
        if (open.pop() === undefined || open.length !== 1) return;
        const { loc: url = "", ...meta } = Object.fromEntries(
          Object.entries(entry).map(([name, text]) => [name, text.trim()]),
        );
        if (root === "urlset") rows.push(makeRow({ url, meta }, context, line));
        else if (url.length > INDEX.urlLength || sitemaps.push(url) > INDEX.sitemaps)
          throw new UsageError(
            `${label}, line ${line}: a sitemap index may have 50,000 URLs of 2,048 characters at most`,
          );
        [entry, sinceEntry] = [{}, 0];
      },
    },
    { xmlMode: true },
  );
  for await (const text of texts) {
    sinceEntry += text.length;
    if (sinceEntry > MAX_RECORD + text.length) throw tooLong(label, position.line, "entry");
    for (const piece of piecesOf(text, position)) parser.write(piece);
    if (rows.length > 0) yield rows;
    rows = [];
  }
  if (open.length > 0) throw new UsageError(`${label} ends in the middle of the sitemap: fetch or copy it again`);
  if (sitemaps.length > 0) throw new SitemapIndex(label, sitemaps);
}
