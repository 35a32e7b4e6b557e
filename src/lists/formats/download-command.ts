/** What the arguments of one `wget` or `curl` command ask for. */
import { parseArgs } from "node:util";
import type { RowRequest } from "../entries.js";
import { looksExpandable } from "../expand.js";
import { endsInExtension, Likeness, likeness } from "../urls.js";
import { joinedHeaders } from "./aria2.js";

/** `other` has no bearing on the file. A command with an `unsupported` option does not simply fetch its URLs. */
type ValueRole = "name" | "folder" | "header" | "url" | "method" | "login" | "unsupported" | "other";
type FlagRole = "ownName" | "recursive" | "literal" | "unsupported";

/** A program's options by role, each as `long` or `long/s`. Any that is not here is taken for a flag. */
function optionsOf(values: Partial<Record<ValueRole, string>>, flags: Partial<Record<FlagRole, string>>) {
  const withType = (type: "string" | "boolean", roles: Record<string, string>) =>
    Object.entries(roles).flatMap(([role, options]) =>
      options.split(/\s+/).map((option) => {
        const [long = "", short] = option.split("/");
        return [long, { type, role: role as ValueRole | FlagRole, ...(short && { short }) }] as const;
      }),
    );
  return Object.fromEntries([...withType("string", values), ...withType("boolean", flags)]);
}

const PROGRAMS = {
  wget: optionsOf(
    {
      name: "output-document/O",
      folder: "directory-prefix/P",
      header: "header",
      method: "method",
      login: "user password http-user http-password ftp-user ftp-password load-cookies certificate",
      unsupported: "input-file/i post-data post-file body-data body-file start-pos",
      // wget reads `-nc` as `-n` with the value `c`.
      other: `no/n execute/e output-file/o append-output/a base/B tries/t timeout/T wait/w quota/Q user-agent/U level/l
        accept/A reject/R domains/D include-directories/I exclude-directories/X referer save-cookies ca-certificate`,
    },
    { recursive: "recursive/r mirror/m", unsupported: "spider" },
  ),
  curl: optionsOf(
    {
      name: "output/o",
      folder: "output-dir",
      header: "header/H",
      url: "url",
      method: "request/X",
      login: "user/u cookie/b cert/E oauth2-bearer netrc-file",
      unsupported: `config/K data/d data-ascii data-binary data-raw data-urlencode json form/F form-string range/r
        upload-file/T url-query`,
      other: `continue-at/C cookie-jar/c dump-header/D ftp-port/P max-time/m proxy/x proxy-user/U quote/Q referer/e
        speed-limit/Y speed-time/y time-cond/z user-agent/A write-out/w preproxy doh-url cacert`,
    },
    { ownName: "remote-name/O", literal: "globoff/g", unsupported: "head/I list-only/l" },
  ),
};

export type Program = keyof typeof PROGRAMS;

/** `logins` are the options for logging in, which are not obeyed. */
export type Downloads = { requests: RowRequest[]; logins: string[] } | { problem: string };

/** `redirected` is the file that the command's standard output goes to. */
export function downloadsOf(program: Program, args: string[], redirected: string | undefined): Downloads {
  const options = PROGRAMS[program];
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const given = tokens.flatMap((token) => {
    if (token.kind === "positional") return isUrl(token.value) ? { role: "url", flag: "", value: token.value } : [];
    if (token.kind !== "option") return [];
    return { role: options[token.name]?.role ?? "other", flag: token.rawName, value: token.value ?? "" };
  });
  const having = (...roles: (ValueRole | FlagRole)[]) => given.filter(({ role }) => roles.some((one) => one === role));
  const urls = having("url").map(({ value }) => value);

  const [unsupported] = [
    ...having("unsupported"),
    ...having("method").filter(({ value }) => value.toUpperCase() !== "GET"),
    ...(urls.every(endsInExtension) ? [] : having("recursive")),
  ];
  if (unsupported)
    return { problem: `${program} ${unsupported.flag} does something else than download the URL's file` };
  if (urls.length === 0) return { problem: `this ${program} command has no URL` };
  const isPattern = (url: string): boolean =>
    program === "curl" ? looksExpandable(url) && having("literal").length === 0 : /^ftps?:.*\*/i.test(url);
  if (urls.some(isPattern)) return { problem: `the URL is a pattern that ${program} would expand` };

  // curl has a name for each URL in turn. wget writes them all into one file, so there each keeps its own.
  const outputs = having("name", "ownName").map(({ value }) => value);
  const names = program === "curl" || urls.length === 1 ? outputs : [];
  const folder = having("folder").at(-1)?.value;
  const nameOf = (index: number): string | undefined => {
    const name = names[index] ?? (program === "curl" ? "-" : "");
    if (name === "-" || name.startsWith("/dev/")) return urls.length === 1 ? redirected : undefined;
    return folder && (program === "curl" || !name) ? `${folder}/${name}` : name;
  };
  const headers = joinedHeaders(
    having("header").map(({ value }) => {
      const [, name = "", field = ""] = /^([^:]*):(.*)$/s.exec(value) ?? [];
      return [name, field];
    }),
  );
  // A command that was copied from a browser has this, and each connection has its own.
  delete headers.connection;
  return {
    requests: urls.map((url, index) => ({ url, name: nameOf(index), headers })),
    logins: having("login").map(({ flag }) => `${program} ${flag}`),
  };
}

/** Any other word is the value of an option that is not listed here, as in `--retry 3`. */
const isUrl = (word: string): boolean => likeness(word) >= Likeness.hostAndPath;
