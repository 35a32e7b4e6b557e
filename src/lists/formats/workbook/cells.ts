/** A sheet's cells as text: what they show, and the links behind them. */
import { type Cell, type CellValue, parseCellRef, type Sheet } from "hucre/xlsx";
import { Likeness, likeness } from "../../urls.js";
import type { TableRecord } from "../records.js";

export interface SheetRecord extends TableRecord {
  /** What the cells show. In `cells`, one with a link has that. */
  shown: string[];
}

const LINK_FORMULA = /^\s*(?:_xlfn\.)?(?:HYPERLINK|IMAGE)\s*\(\s*(CONCATENATE\s*\(|(?:_xlfn\.)?CONCAT\s*\()?/i;

/** A text or a cell, and what follows it. */
const TERM = /\s*(?:"((?:[^"]|"")*)"|(\$?)([A-Z]{1,3})(\$?)(\d+))\s*([&,)])/y;

function textOf(value: CellValue | undefined, format = ""): string {
  if (value instanceof Date) return value.toJSON()?.replace(/(T00:00:00)?\.000Z$/, "") ?? "";
  if (typeof value !== "number") return typeof value === "boolean" ? String(value).toUpperCase() : (value ?? "");
  // A spreadsheet has 15 digits. What comes after them is the noise of binary fractions.
  const text = value.toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 15 });
  return /^0+$/.test(format) && /^\d+$/.test(text) ? text.padStart(format.length, "0") : text;
}

export class SheetCells {
  readonly #sheet: Sheet;
  /** A formula that was filled into several cells is stored in the first of them. */
  readonly #sharedFormulas = new Map<number | undefined, { formula: string; row: number; column: number }>();

  constructor(sheet: Sheet) {
    this.#sheet = sheet;
  }

  /** Without the empty rows and the empty columns at the right. Cells that are merged downwards count in each of their rows. */
  records(): SheetRecord[] {
    const { rows, merges = [] } = this.#sheet;
    const records = rows.map((values, row): SheetRecord => {
      const shown = values.map((value, column) => textOf(value, this.#cell(row, column)?.style?.numFmt));
      const cells = shown.map((text, column) => this.#linkAt(row, column) ?? text);
      return { line: row + 1, cells, shown };
    });
    const filled = new Set(records.filter(({ cells }) => cells.some(Boolean)));
    for (const { startRow, endRow, startCol: column } of merges) {
      for (const below of records.slice(startRow + 1, endRow + 1))
        for (const part of ["cells", "shown"] as const) below[part][column] = records[startRow]?.[part][column] ?? "";
    }
    const width = [...filled].reduce((most, { cells }) => Math.max(most, cells.findLastIndex(Boolean) + 1), 0);
    const padded = (texts: string[]): string[] => Array.from({ length: width }, (_, column) => texts[column] ?? "");
    return Array.from(filled, ({ line, cells, shown }) => ({ line, cells: padded(cells), shown: padded(shown) }));
  }

  #cell(row: number, column: number): Cell | undefined {
    return this.#sheet.cells?.get(`${row},${column}`);
  }

  #linkAt(row: number, column: number): string | undefined {
    const cell = this.#cell(row, column);
    const link = cell?.formula === undefined ? undefined : this.#linkOfFormula(cell, row, column);
    return [link, cell?.hyperlink?.target].find((url) => url && likeness(url) >= Likeness.hostAndPath);
  }

  /** It works out a first argument that joins texts and cells. */
  #linkOfFormula(
    { formula: own, formulaType, formulaSharedIndex }: Cell,
    row: number,
    column: number,
  ): string | undefined {
    const first = own ? { formula: own, row, column } : this.#sharedFormulas.get(formulaSharedIndex);
    if (first && own && formulaType === "shared") this.#sharedFormulas.set(formulaSharedIndex, first);
    const start = first && LINK_FORMULA.exec(first.formula);
    if (!start) return undefined;
    const joiners = start[1] ? "&," : "&";
    TERM.lastIndex = start[0].length;
    let url = "";
    for (let term = TERM.exec(first.formula); term; term = TERM.exec(first.formula)) {
      const [, text, fixedColumn, letters, fixedRow, digits, next = ""] = term;
      if (text !== undefined) url += text.replaceAll('""', '"');
      else {
        const at = parseCellRef(`${letters}${digits}`);
        const values = this.#sheet.rows[at.row + (fixedRow ? 0 : row - first.row)];
        url += textOf(values?.[at.col + (fixedColumn ? 0 : column - first.column)]);
      }
      if (joiners.includes(next)) continue;
      const goesOn = start[1] && !/^\s*[,)]/.test(first.formula.slice(TERM.lastIndex));
      return goesOn ? undefined : url;
    }
    return undefined;
  }
}
