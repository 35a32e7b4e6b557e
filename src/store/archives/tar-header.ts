/**
 * The header of a tar member. Having the `tar` package encode each one costs a run of small files 8% of its CPU time. So it
 * encodes a template, and only the name, size, time and checksum are filled in here. A test compares the two.
 */

import { Header } from "tar/header";

/** A tar file is made of blocks, and a header is one of them. */
export const BLOCK = 512;

/** The size and the time have 11 octal digits. */
export const LARGEST = 8 ** 11 - 1;

/** Where these fields start. The name is first. */
const FIELD = { size: 124, checksum: 148 };

const PLAIN = { type: "File", mode: 0o644, uid: 0, gid: 0 } as const;
const TEMPLATE = Buffer.alloc(BLOCK);
new Header({ ...PLAIN, path: "" }).encode(TEMPLATE);
// The checksum is the sum of all bytes, with spaces in its own place.
TEMPLATE.fill(0, FIELD.size, FIELD.checksum).write(" ".repeat(8), FIELD.checksum);
const TEMPLATE_SUM = TEMPLATE.reduce((sum, byte) => sum + byte);

const octal = (value: number, digits: number): string => `${value.toString(8).padStart(digits, "0")}\0`;

/** `name` is ASCII, and shorter than 100 bytes. */
export function writeHeader(bytes: Buffer, at: number, name: string, size: number, seconds: number): void {
  if (size > LARGEST) {
    new Header({ ...PLAIN, path: name, size, mtime: new Date(seconds * 1000) }).encode(bytes, at);
    return;
  }
  let sum = TEMPLATE_SUM;
  const write = (start: number, text: string): void => {
    for (let index = 0; index < text.length; index++) {
      bytes[at + start + index] = text.charCodeAt(index);
      sum += text.charCodeAt(index);
    }
  };
  bytes.set(TEMPLATE, at);
  write(0, name);
  write(FIELD.size, octal(size, 11) + octal(seconds, 11));
  write(FIELD.checksum, octal(sum, 6));
}
