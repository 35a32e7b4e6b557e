/** From a URL or a given name to a path that is legal on Linux, macOS and Windows, and stays inside DIR. */
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { STATE } from "../model/places.js";
import { decodeBytes, hostOf } from "../model/urls.js";

const INDEX = "index.html";
const MAX_NAME_BYTES = 255;
const MAX_EXTENSION_LENGTH = 16;

/** macOS allows 1024 bytes for a whole path, DIR and the name included. Deeper folders become one hash. */
const MAX_FOLDER_BYTES = 600;

const DEVICE = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)/i;

/** Most paths need no change, and one test for that is much quicker than looking at each segment. */
const PLAIN = /^(?:(?!(?:con|prn|aux|nul|com\d|lpt\d)\b)[\w~+=,@-][\w.~+=,@-]*(?<!\.)(?:\/(?!$)|$))+$/i;

const IMAGE_EXTENSION = /(?<=.)\.(jpe?g|jfif|a?png|gif|webp|avif|tiff?|svg|bmp|html?|php|as[hp]x|jsp)$/i;

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 8);
}

/** The path that a row gets unless another has it. `name` is the list's; one that ends in `/` is a folder. */
export function naturalPath(url: URL, layout: "tree" | "flat", name?: string): string {
  const { pathname } = url;
  const file = pathname.slice(pathname.lastIndexOf("/") + 1);
  if (name === undefined) {
    const path = layout === "tree" ? hostOf(url) + pathname : file;
    if (path.length <= MAX_NAME_BYTES && PLAIN.test(path)) return path;
  }
  const own = fileNameOf(url);
  if (name !== undefined) return givenPath(name, own);
  return safePath(layout === "flat" ? [own] : [hostOf(url), ...pathname.split("/").slice(0, -1).map(decoded), own]);
}

/** The URL's own name for its file, which is not yet safe. */
export function fileNameOf({ pathname }: URL): string {
  return decoded(pathname.slice(pathname.lastIndexOf("/") + 1)) || INDEX;
}

/** The path for a name that a list or a template gives. Where that is only a folder, the file is called `own`. */
export function givenPath(name: string, own = INDEX): string {
  const given = name.split(/[/\\]/).map((segment) => (/^\.{0,2}$/.test(segment) ? "" : segment));
  return safePath([...given.slice(0, -1), given.at(-1) || own]);
}

/** `path` for the file as an image of another format. An ending that is no image's stays, as in `photo.v2.jpg`. */
export function withExtension(path: string, extension: string): string {
  const name = path.slice(path.lastIndexOf("/") + 1).replace(IMAGE_EXTENSION, "");
  return renamed(path, `${name}.${extension}`);
}

/** Whether a path stays inside DIR and out of its state. */
export function isSafePath(path: string): boolean {
  return path.split("/").every((segment) => segment !== "" && safeSegment(segment) === segment);
}

/** `path` with another name for its file. */
export function renamed(path: string, name: string): string {
  return safePath([...path.split("/").slice(0, -1), name]);
}

/** `path` with `mark` in one of its segments, before the extension. */
export function marked(path: string, index: number, mark: string): string {
  const segments = path.split("/");
  return segments.with(index, fitted(segments.at(index) as string, `-${mark}`)).join("/");
}

/** The same for two paths that a file system may take for one. */
export function folded(path: string): string {
  return /^[ -~]*$/.test(path)
    ? path.toLowerCase()
    : path.normalize("NFD").toLowerCase().toUpperCase().toLowerCase().normalize("NFC");
}

/** A run of escapes that is not UTF-8 stays as it is. */
function decoded(segment: string): string {
  return segment.replace(/(%[0-7][\da-f])+|(%[89a-f][\da-f])+/gi, (escapes) => {
    const bytes = decodeBytes(escapes);
    return isUtf8(bytes) ? bytes.toString() : escapes;
  });
}

function safePath(given: string[]): string {
  const segments = given.filter(Boolean).map(safeSegment);
  const name = segments.pop() as string;
  let bytes = 0;
  const tooDeep = segments.findIndex((segment) => {
    bytes += Buffer.byteLength(segment) + 1;
    return bytes > MAX_FOLDER_BYTES;
  });
  if (tooDeep >= 0) segments.push(shortHash(segments.splice(tooDeep).join("/")));
  return [...segments, name].join("/");
}

function safeSegment(segment: string): string {
  const legal = segment.toWellFormed().replace(/[\p{Cc}<>:"/\\|?*\u202a-\u202e\u2066-\u2069]/gu, "_");
  const visible = legal.replace(/\p{Cf}/gu, "");
  // Folding a long run of accents takes quadratic time.
  const isTaken = DEVICE.test(legal) || (visible.length <= MAX_NAME_BYTES && folded(visible) === STATE);
  return fitted(isTaken ? `_${legal}` : legal, "").replace(/[. ]$/, "_");
}

/** Puts `addition` before the extension, and cuts the stem until the name fits. */
function fitted(name: string, addition: string): string {
  if (addition === "" && Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  const extension = /(?<=.)(\.tar)?\.[^.]+$/s.exec(name.slice(-MAX_EXTENSION_LENGTH - 1))?.[0] ?? "";
  const room = MAX_NAME_BYTES - Buffer.byteLength(addition + extension);
  const stem = name.slice(0, name.length - extension.length);
  const { read } = new TextEncoder().encodeInto(stem, new Uint8Array(room));
  return stem.slice(0, read) + addition + extension;
}
