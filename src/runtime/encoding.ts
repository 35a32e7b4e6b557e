/** Character encodings. */
import { createRequire } from "node:module";
import type Iconv from "iconv-lite";

export const UTF8 = "utf-8";

const BY_MARK: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

/** The encoding that a file's byte order mark names, or UTF-8. */
export const encodingOf = (head: Buffer): string => BY_MARK[head.toString("hex", 0, 2)] ?? UTF8;

let library: typeof Iconv | undefined;

/** Loaded at first use, since a list in UTF-8 does not need it. */
export const iconv = (): typeof Iconv => (library ??= createRequire(import.meta.url)("iconv-lite") as typeof Iconv);
