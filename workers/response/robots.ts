/** Reads robots.txt (RFC 9309) and X-Robots-Tag. The frontier matches URLs against the rules. */
import type { RobotsRules } from "../../src/pool/messages.js";
import type { Attempt } from "../download.js";
import { type Coding, unpack, unpackingProblem } from "./codings.js";

/** The RFC asks for at least 500 KiB. What comes after is ignored. */
const MAX_BYTES = 512 * 1024;

export class RobotsReader {
  readonly #attempt: Attempt;
  readonly #codings: Coding[];
  readonly #chunks: Buffer[] = [];
  #bytes = 0;

  constructor(attempt: Attempt, codings: Coding[]) {
    this.#attempt = attempt;
    this.#codings = codings;
  }

  write(chunk: Buffer): void {
    if (this.#bytes > MAX_BYTES) return;
    this.#chunks.push(Buffer.from(chunk));
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_BYTES) this.end();
  }

  end(): void {
    this.#attempt.enter("finishing");
    this.#finish().catch((error: unknown) => this.#attempt.crash(error));
  }

  async #finish(): Promise<void> {
    const attempt = this.#attempt;
    let bytes = Buffer.concat(this.#chunks);
    let isCut = bytes.length > MAX_BYTES;
    for (const { name } of bytes.length > 0 ? this.#codings : []) {
      const packed = bytes;
      bytes = Buffer.alloc(0);
      try {
        for await (const chunk of unpack(name, packed, [packed])) {
          bytes = Buffer.concat([bytes, chunk]);
          if (bytes.length > MAX_BYTES) break;
        }
      } catch (error) {
        const problem = unpackingProblem(name, error);
        if (!isCut) return attempt.fail(problem.error, problem.message);
      }
      isCut ||= bytes.length > MAX_BYTES;
    }
    const text = bytes.toString("latin1", 0, MAX_BYTES);
    const whole = isCut ? text.slice(0, text.lastIndexOf("\n") + 1) : text;
    attempt.end({ kind: "robots", ...attempt.reply, ...parseRobots(whole, attempt.desk.settings.userAgent) });
  }
}

function tokenOf(agent: string): string {
  return /^[a-z_-]*/.exec(agent.trim().toLowerCase())?.[0] ?? "";
}

/** `text` is latin1, a character a byte. The groups that name our product token count, else those for `*`. */
export function parseRobots(text: string, userAgent: string): RobotsRules {
  const token = tokenOf(userAgent);
  const ours: RobotsRules = { rules: [], crawlDelay: 0 };
  const anyones: RobotsRules = { rules: [], crawlDelay: 0 };
  let named = false;
  let groups = new Set<RobotsRules>();
  let inRules = false;
  // By the RFC a Crawl-delay does not end a group's list of agents, yet it is meant for those right above it.
  let above = new Set<RobotsRules>();
  let inAgents = false;
  for (const line of text.replace(/^\xef\xbb\xbf/, "").split(/[\r\n]/)) {
    const [, written = "", rest = ""] = /^[ \t]*([a-z-]+)[ \t]*:([^#]*)/i.exec(line) ?? [];
    const key = written.toLowerCase();
    const value = /[^ \t](.*[^ \t])?/s.exec(rest)?.[0] ?? "";
    if (key === "user-agent") {
      if (inRules) groups = new Set();
      if (!inAgents) above = new Set();
      inRules = false;
      inAgents = true;
      const group = /^\*(\s|$)/.test(value) ? anyones : token && tokenOf(value) === token ? ours : undefined;
      if (!group) continue;
      groups.add(group);
      above.add(group);
      named ||= group === ours;
    } else if (key === "allow" || key === "disallow") {
      inRules = true;
      inAgents = false;
      if (value) for (const group of groups) group.rules.push([key === "allow", value]);
    } else if (key === "crawl-delay") {
      inAgents = false;
      if (!/^(\d+|\d*\.\d+)$/.test(value)) continue;
      for (const group of above) group.crawlDelay = Math.max(group.crawlDelay, Math.min(Number(value), 1e9) * 1000);
    }
  }
  return named ? ours : anyones;
}

/** A field may begin with the name of the one robot that it is for. */
export function forbidsUse(fields: string[], userAgent: string): boolean {
  return fields.some((field) => {
    const [, agent, directives = ""] = /^(?:\s*([\w-]+)\s*:)?(.*)$/s.exec(field.toLowerCase()) ?? [];
    const isDirective = /^(max-|unavailable_after)/.test(agent ?? "");
    const applies = !agent || isDirective || agent === tokenOf(userAgent);
    return applies && /(^|[\s,])no(image)?ai($|[\s,])/.test(directives);
  });
}
