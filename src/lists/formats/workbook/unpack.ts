/** Opens an xlsx file within a limit. hucre reads it, after a few repairs of what it would read wrongly. */
import { type Unzipped, unzipSync, zipSync } from "fflate";
import { readXlsx, type Sheet } from "hucre/xlsx";
import { messageOf, UsageError } from "../../../model/errors.js";
import { showBytes } from "../../../runtime/units.js";

/** A workbook is read in memory, which takes about ten times its unpacked size. Pictures in it are not unpacked. */
export const MOST_BYTES = { file: 1 << 30, unpacked: 64 << 20 };

/** For all of a sheet's links that cover several cells. */
const MOST_LINKED_CELLS = 100_000;

const NEEDED_PART = /^(\[Content_Types\]\.xml|_rels\/.*|xl\/(_rels\/|worksheets\/(_rels\/)?)?[^/]+\.(xml|rels))$/;

export const tooLarge = (label: string, limit: string): UsageError =>
  new UsageError(`${label} is too large for a workbook (${limit}): save it as CSV, which can have any size`);

/** Undefined for a zip file that is no workbook. */
export async function readSheets(file: Uint8Array, label: string): Promise<Sheet[] | undefined> {
  try {
    const parts = unpack(file, label);
    if (!Object.keys(parts).some((name) => /^xl\/workbook[^/]*\.xml$/.test(name))) return undefined;
    for (const [name, bytes] of Object.entries(parts))
      if (/^xl\/worksheets\/[^/]+$/.test(name)) parts[name] = Buffer.from(repaired(Buffer.from(bytes).toString()));
    return (await readXlsx(zipSync(parts, { level: 0 }), { readStyles: true })).sheets;
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`${label} cannot be read as a workbook (${messageOf(error)}): save it again, as xlsx or CSV`);
  }
}

function unpack(file: Uint8Array, label: string): Unzipped {
  let size = 0;
  return unzipSync(file, {
    filter({ name, originalSize }) {
      if (!NEEDED_PART.test(name)) return false;
      size += originalSize;
      if (size > MOST_BYTES.unpacked) throw tooLarge(label, `it unpacks to over ${showBytes(MOST_BYTES.unpacked)}`);
      return true;
    },
  });
}

/** The library rounds a number of over 15 digits, loses a link that has a `#`, and gives a range's link to one cell. */
function repaired(xml: string): string {
  let room = MOST_LINKED_CELLS;
  const eachCell = (link: string): string => {
    const [range, column, first, last] = /\bref="([A-Z]+)(\d+):[A-Z]+(\d+)"/.exec(link) ?? [];
    if (!range) return link;
    const length = Math.max(Math.min(Number(last) - Number(first) + 1, room), 1);
    room -= length;
    return Array.from({ length }, (_, row) => link.replace(range, `ref="${column}${Number(first) + row}"`)).join("");
  };
  return xml
    .replace(/<c( [^<>]*)>(?=<v>-?\d{16,}<)/g, (tag, attributes: string) =>
      / t="(?!n")/.test(attributes) ? tag : `<c${attributes.replace(' t="n"', "")} t="str">`,
    )
    .replace(/<hyperlink [^<>]*\/>/g, (link) =>
      eachCell(/\br:id="/.test(link) ? link.replace(/ location="[^"]*"/, "") : link),
    );
}
