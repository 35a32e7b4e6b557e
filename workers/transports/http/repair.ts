/** Writes the head of an answer again as the standard wants it, reading it as browsers, curl and wget do. */

const STATUS_LINE = /^\s*(?:HTTP(?:\/[\d.]+)?|ICY)[ \t]+(\d{3})\b/i;
const FIELD = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)$/s;

/** `head` is latin1, up to its empty line. Undefined if it is not HTTP; empty for a 1xx. */
export function repairHead(head: string): string | undefined {
  const [, status] = STATUS_LINE.exec(head) ?? [];
  if (!status) return undefined;
  if (status.startsWith("1")) return "";
  const lines = head
    .trimStart()
    .replace(/\r?\n[ \t]/g, " ")
    .split("\n");
  const fields = lines.slice(1).flatMap((line): [string, string][] => {
    const [, name, value = ""] = FIELD.exec(line) ?? [];
    return name ? [[name.toLowerCase(), value.replace(/[^\t -~\x80-\xff]/g, " ").trim()]] : [];
  });
  const itemsOf = (wanted: string): string[] =>
    fields.flatMap(([name, value]) => (name === wanted ? value.split(",").map((item) => item.trim()) : []));

  const transfer = itemsOf("transfer-encoding").filter((item) => /^(?!identity$)[\w-]+$/i.test(item));
  const codings = transfer.filter((item) => item.toLowerCase() !== "chunked");
  if (codings.length < transfer.length) codings.push("chunked");
  // Lengths that differ stay, for the parser to refuse: either could cut the file.
  const lengths = new Set(itemsOf("content-length").flatMap((item) => (/^\+?\d+$/.test(item) ? Number(item) : [])));
  const framing =
    codings.length > 0
      ? [["transfer-encoding", codings.join(", ")]]
      : [...lengths].map((length) => ["content-length", length]);
  const others = fields.filter(([name]) => name !== "transfer-encoding" && name !== "content-length");
  return [`HTTP/1.1 ${status} `, ...[...others, ...framing].map((field) => field.join(": ")), "", ""].join("\r\n");
}
