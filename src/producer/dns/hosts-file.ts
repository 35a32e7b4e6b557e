import { readFileSync } from "node:fs";
import { asAddress } from "../addresses.js";

const PATH = process.platform === "win32" ? `${process.env.SystemRoot}\\System32\\drivers\\etc\\hosts` : "/etc/hosts";

/** The addresses of each name in the system's hosts file. */
export function readHostsFile(path = PATH): Map<string, string[]> {
  const hosts = new Map<string, string[]>();
  let text = "";
  try {
    text = readFileSync(path, "utf8");
  } catch {
    // A machine need not have one.
  }
  for (const line of text.toLowerCase().split("\n")) {
    const [first = "", ...names] = line.replace(/#.*/, "").trim().split(/\s+/);
    const address = asAddress(first);
    if (address) for (const name of names) hosts.set(name, [...(hosts.get(name) ?? []), address]);
  }
  return hosts;
}
