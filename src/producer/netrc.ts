import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { readNamed } from "../settings/config.js";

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
  const plain = text
    .replace(/\r\n?/g, "\n")
    .replace(/^[ \t]*#.*/gm, "#")
    .replace(/(^|\s)macdef\s[\s\S]*?(\n\n|$)/g, "\n");
  const words = [...plain.matchAll(/"((?:[^"\\\n]|\\.)*)"|\S+/g)].map(
    ([word, quoted]) => quoted?.replace(/\\(.)/g, (_, letter: string) => ESCAPES[letter] ?? letter) ?? word,
  );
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
