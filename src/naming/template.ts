/**
 * The template of `--name`. A list's reader fills in what it knows. The row's number, and an extension that only the
 * first bytes tell, stay in the name as blanks, so that a row is the same row whenever it is read.
 */
import { hostOf } from "../model/urls.js";
import { fileNameOf } from "./names.js";

export const BUILT_IN = ["n", "row", "host", "name", "stem", "ext"] as const;

/** Nothing else in a rendered name has `<` or `>`. */
const BLANK = { row: "<row>", ext: "<ext>" };

/** The extension of a program on the server, which says nothing about the file that it sends. */
const SCRIPT_EXTENSION = /^(php\d?|phtml|aspx?|as[hm]x|axd|jspx?|cfm|f?cgi|pl|do|action)$/i;

/** A blank for the extension that keeps a script's own, in case the first bytes tell none. */
const SCRIPT_BLANK = /<ext:(\w+)>/g;

/** Where neither the URL nor the first bytes tell one. */
const UNKNOWN_EXTENSION = "bin";

const FIELD = /\{([^{}]+)\}/;

/** `.7z` is an extension, and the end of `2301.12345v2` is none. */
const EXTENSION = /(?<=.)\.(\d?[a-z][a-z\d]{0,10})$/i;

/** No name can hold more of a value, and a row's name is stored. */
const LONGEST_VALUE = 1024;

/** Texts, with the fields' names at the odd places. */
const partsOf = (template: string): string[] => template.split(FIELD);

export const isBuiltIn = (field: string): boolean => (BUILT_IN as readonly string[]).includes(field);

export const fieldsOf = (template: string): string[] => partsOf(template).filter((_, index) => index % 2 === 1);

export const isTemplate = (text: string): boolean =>
  partsOf(text).every((part, index) => index % 2 === 1 || !/[{}]/.test(part));

/** `cellOf` gives undefined for a field that is no column. */
export function render(template: string, url: URL, n: number, cellOf: (field: string) => string | undefined): string {
  const name = fileNameOf(url);
  const extension = url.pathname.endsWith("/") ? undefined : EXTENSION.exec(name)?.[1];
  const builtIn: Record<string, string> = {
    n: String(n),
    row: BLANK.row,
    host: asSegment(hostOf(url)),
    name: asSegment(name),
    stem: asSegment(name.replace(EXTENSION, "")),
    ext: extension && SCRIPT_EXTENSION.test(extension) ? `<ext:${extension}>` : (extension ?? BLANK.ext),
  } satisfies Record<(typeof BUILT_IN)[number], string>;
  const parts = partsOf(template).map((part, index) => {
    if (index % 2 === 0) return part.replace(/[\\<>]/g, "_");
    const cell = cellOf(part);
    return cell === undefined ? builtIn[part] : asSegment(cell.trim().slice(0, LONGEST_VALUE));
  });
  // A name that is only a folder keeps the URL's own.
  return parts.join("").replace(/(?<=^|\/)\.{0,2}$/, () => builtIn.name as string);
}

const asSegment = (value: string): string => value.replace(/[/\\<>]/g, "_");

export const lacksRow = (name: string): boolean => name.includes(BLANK.row);

export const lacksExtension = (name: string): boolean => name.includes("<ext");

export const hasBlanks = (name: string): boolean => lacksRow(name) || lacksExtension(name);

export const withRow = (name: string, row: number): string => name.replaceAll(BLANK.row, String(row));

/** `name` with a script's own extension in the blanks that have one. */
export const withScriptExtension = (name: string): string => name.replace(SCRIPT_BLANK, "$1");

export const withType = (name: string, extension?: string): string =>
  name.replace(SCRIPT_BLANK, extension ?? "$1").replaceAll(BLANK.ext, extension ?? UNKNOWN_EXTENSION);
