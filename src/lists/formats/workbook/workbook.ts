/** Workbooks (xlsx), as Excel, LibreOffice and Google Sheets save them. One sheet is read, as a table. */
import type { FileHandle } from "node:fs/promises";
import { UsageError } from "../../../model/errors.js";
import type { Row } from "../../../model/row.js";
import { showBytes } from "../../../runtime/units.js";
import { withoutUrls } from "../../errors.js";
import { findColumn, listed } from "../../fields.js";
import type { Context, Opened } from "../../row.js";
import { Likeness, likeness } from "../../urls.js";
import { shapeOf } from "../dialect.js";
import { Table } from "../table.js";
import { SheetCells, type SheetRecord } from "./cells.js";
import { MOST_BYTES, readSheets, tooLarge } from "./unpack.js";

/** Records that tell the header and the URL column, and records in a batch. */
const AT_ONCE = 1000;

const MOST_WARNINGS = 10;

interface NamedSheet {
  name: string;
  isHidden: boolean;
  records: SheetRecord[];
}

/** Undefined for a zip file that is no workbook. */
export async function openWorkbook(file: FileHandle, context: Context): Promise<Opened | undefined> {
  const { label } = context;
  const { size } = await file.stat();
  if (size > MOST_BYTES.file) throw tooLarge(label, `over ${showBytes(MOST_BYTES.file)}`);
  const bytes = Buffer.alloc(size);
  await file.read(bytes, 0, size, 0);
  const sheets = (await readSheets(bytes, label))?.map((sheet) => ({
    name: sheet.name,
    isHidden: !!(sheet.hidden || sheet.veryHidden),
    records: new SheetCells(sheet).records(),
  }));
  if (!sheets) return undefined;
  const { name, records } = chooseSheet(sheets, context);
  const shape = shapeOf(records.slice(0, AT_ONCE), { delimiter: "\t", quoting: false }, context, true);
  if (shape.sample.length === 0) throw withoutUrls(`the sheet "${name}" of ${label}`, false);
  const table = new Table(shape, context);

  let warnings = 0;
  /** Only a column of URLs has its links. Any other has its text, such as a product's name that links to its page. */
  const withLinks = ({ line, cells, shown }: SheetRecord): SheetRecord => {
    const stale = table.urlColumns.find((column) => showsOtherUrl(shown[column] ?? "", cells[column] ?? ""));
    if (stale !== undefined && line >= shape.start && warnings++ < MOST_WARNINGS)
      context.warn(
        `${label}, line ${line}: the cell shows one URL but links to another. The link is used. To use the text, remove the link`,
      );
    return {
      line,
      shown,
      cells: cells.map((cell, column) => (table.urlColumns.includes(column) ? cell : (shown[column] as string))),
    };
  };
  async function* batches(): AsyncGenerator<Row[]> {
    for (let start = 0; start < records.length; start += AT_ONCE)
      yield* table.rowsOf(records.slice(start, start + AT_ONCE).map(withLinks));
  }
  const description = `workbook (sheet "${name}", ${shape.header ? "with" : "no"} header), ${table.description}`;
  return { description, batches: batches(), hasColumns: true };
}

function showsOtherUrl(text: string, link: string): boolean {
  const normal = (url: string): string | undefined => URL.parse(url.trim())?.href.replace(/#.*/s, "");
  return text !== link && likeness(text) === Likeness.absolute && normal(text) !== normal(link);
}

function chooseSheet(sheets: NamedSheet[], { label, options }: Context): NamedSheet {
  const names = sheets.map(({ name }) => name);
  if (options.sheet !== undefined) {
    const sheet = sheets[names.indexOf(findColumn(names, options.sheet) as string)];
    if (sheet) return sheet;
    throw new UsageError(`--sheet ${options.sheet}: ${label} has no such sheet, only ${listed(names)}`);
  }
  const hasUrls = ({ records }: NamedSheet): boolean =>
    records.some(({ cells }) => cells.some((cell) => likeness(cell.trim()) >= Likeness.hostAndPath));
  const visible = sheets.filter(({ isHidden, records }) => !isHidden && records.length > 0);
  const withUrls = visible.filter(hasUrls);
  const [first, ...others] = withUrls.length === 0 && options.base ? visible : withUrls;
  if (!first) throw withoutUrls(label, false);
  if (others.length === 0) return first;
  const choices = listed([first, ...others].map(({ name }) => name));
  throw new UsageError(`${label} has URLs in ${others.length + 1} sheets (${choices}): choose one with --sheet`);
}
