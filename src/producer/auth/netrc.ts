import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readNamed } from "../../settings/config.js";

export interface Login {
  login: string;
  password: string;
}

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

export function readNetrc(path: string | undefined): Map<string, Login[]> {
  const usual = join(homedir(), ".netrc");
  return parseNetrc(path || existsSync(usual) ? readNamed("netrc-file", path ?? usual) : "");
}

/** Logins by host. A `default` entry is ignored: it would go to every host in a list. */
export function parseNetrc(text: string): Map<string, Login[]> {
  const words = wordsOf(text);
  const logins = new Map<string, Login[]>();
  let entry: Login = { login: "", password: "" };
  for (let index = 0; index < words.length; index++) {
    const key = words[index]?.toLowerCase();
    if (key === "machine" || key === "default") entry = { login: "", password: "" };
    if (key === "machine") {
      const host = (words[++index] ?? "").toLowerCase().replace(/\.$/, "");
      logins.set(host, [...(logins.get(host) ?? []), entry]);
    } else if (key === "login" || key === "password") entry[key] = words[++index] ?? "";
    else if (key === "account") index++;
  }
  return logins;
}

/** Without comments and macros. A `#` starts a comment at the start of a word, unless that word is a keyword's value. */
function wordsOf(text: string): string[] {
  const words: string[] = [];
  let inMacro = false;
  let isValue = false;
  for (const line of text.split(/\r\n?|\n/)) {
    inMacro &&= line.trim() !== "";
    if (inMacro || line.trimStart().startsWith("#")) continue;
    for (const [word, quoted] of line.matchAll(/"((?:[^"\\]|\\.)*)"|\S+/g)) {
      inMacro = !isValue && word.toLowerCase() === "macdef";
      if (inMacro || (isValue ? word === "#" : word.startsWith("#"))) break;
      words.push(quoted?.replace(/\\(.)/g, (_, letter: string) => ESCAPES[letter] ?? letter) ?? word);
      isValue = !isValue && /^(machine|login|password|account)$/i.test(word);
    }
  }
  return words;
}
