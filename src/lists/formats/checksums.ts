/** What md5sum and sha256sum write, plain or with `--tag`, and the kindred forms of BSD and OpenSSL. */

import type { Checksum, Row } from "../../model/row.js";
import { asUrl } from "../decoding.js";
import { badRow, makeRow, parseChecksum } from "../entries.js";
import type { LineBatch } from "../lines.js";
import type { Context, Opened } from "../row.js";

export interface ChecksumLine {
  line: number;
  text: string;
  /** `path` is the name as a relative URL. A malformed line has no entry. */
  entry: { path: string; checksum: Checksum } | undefined;
}

export const MALFORMED = "this is not an MD5, SHA-1, SHA-256 or SHA-512 with a file's name, as sha256sum writes them";

const PLAIN = /^(?<escaped>\\)?(?<hex>[\da-f]{32,128})(?:\t| [ *]?)(?<name>.+)$/is;
const TAGGED = /^(?<escaped>\\)?(?<tag>[a-z][a-z\d-]{1,15}) ?\((?<name>.+)\) ?= ?(?<hex>[\w+/=]{22,128})$/is;

const ESCAPES: Record<string, string> = { "\\n": "\n", "\\r": "\r", "\\\\": "\\" };

/** What would end a URL's path, or be trimmed from it, or be taken for a scheme's end. */
const SPECIAL = /[\s\p{Cc}"#%:<>?\\“]|^'/gu;

function parseEntry(text: string): ChecksumLine["entry"] {
  const { escaped, tag, hex, name } = (PLAIN.exec(text) ?? TAGGED.exec(text))?.groups ?? {};
  const checksum = hex && parseChecksum(tag ? `${tag.replace(/^sha2-/i, "sha")}:${hex}` : hex);
  if (!checksum || !name?.trim()) return undefined;
  // These programs escape each backslash in a name, so a bare one parts folders, as on Windows.
  const plain = escaped ? name.replace(/\\./g, (pair) => ESCAPES[pair] ?? pair) : name.replaceAll("\\", "/");
  const segments = plain.split("/").filter((segment) => segment !== "" && segment !== ".");
  const path = asUrl(segments.join("/").replace(SPECIAL, (special) => encodeURIComponent(special).replace("'", "%27")));
  return path ? { path, checksum } : undefined;
}

/** Takes a file's batches in order. It passes over blank lines, comments and the frame of a PGP signature. */
export function checksumParser(): (batch: LineBatch) => ChecksumLine[] {
  let frameEnd: string | undefined;
  return ({ first, lines }) =>
    lines.flatMap((written, index): ChecksumLine | [] => {
      const text = written.trim();
      if (frameEnd !== undefined) frameEnd = text === frameEnd ? undefined : frameEnd;
      else if (text === "-----BEGIN PGP SIGNED MESSAGE-----") frameEnd = "";
      else if (text === "-----BEGIN PGP SIGNATURE-----") frameEnd = "-----END PGP SIGNATURE-----";
      else if (!/^([#;]|$)/.test(text)) return { line: first + index, text, entry: parseEntry(text) };
      return [];
    });
}

/** A line with a tab or a URL is rather a table's, with a hash in its first column. */
export function isChecksumFile(sample: LineBatch[]): boolean {
  const lines = sample.flatMap(checksumParser());
  const entries = lines.filter(({ entry, text }) => entry && !/\t|:\/\//.test(text));
  return entries.length > 0 && entries.length * 2 >= lines.length;
}

export function openChecksums(lines: AsyncIterable<LineBatch>, context: Context): Opened {
  return { description: "checksum file", batches: batchesOf(lines, context) };
}

async function* batchesOf(batches: AsyncIterable<LineBatch>, context: Context): AsyncGenerator<Row[]> {
  const parse = checksumParser();
  for await (const batch of batches) {
    yield parse(batch).map(({ line, text, entry }) =>
      entry
        ? makeRow({ url: entry.path, checksum: entry.checksum.hex }, context, line)
        : badRow(text, MALFORMED, context, line),
    );
  }
}
