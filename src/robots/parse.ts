/** Reads robots.txt (RFC 9309) and X-Robots-Tag. */
import type { Rules } from "./match.js";
import { SIGNALS, type Signal, type TrainingRules, trainingRule } from "./opt-outs.js";

export interface RobotsRules {
  rules: Rules;
  /** Milliseconds. */
  crawlDelay: number;
  training: TrainingRules;
}

function tokenOf(agent: string): string {
  return /^[a-z_-]*/.exec(agent.trim().toLowerCase())?.[0] ?? "";
}

/** `text` is latin1, a character a byte. The groups that name our product token count, else those for `*`. */
export function parseRobots(text: string, userAgent: string): RobotsRules {
  const token = tokenOf(userAgent);
  const ours: RobotsRules = { rules: [], crawlDelay: 0, training: {} };
  const anyones: RobotsRules = { rules: [], crawlDelay: 0, training: {} };
  let named = false;
  let groups = new Set<RobotsRules>();
  let inRules = false;
  // By the RFC no other line ends a group's list of agents, yet it is meant for those right above it.
  let above = new Set([anyones]);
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
    } else if (Object.hasOwn(SIGNALS, key)) {
      inAgents = false;
      for (const { training } of above) {
        training[key as Signal] ??= [];
        training[key as Signal]?.push(trainingRule(key as Signal, value));
      }
    } else if (key === "crawl-delay") {
      inAgents = false;
      if (groups.size === 0 || !/^(\d+|\d*\.\d+)$/.test(value)) continue;
      for (const group of above) group.crawlDelay = Math.max(group.crawlDelay, Math.min(Number(value), 1e9) * 1000);
    }
  }
  return named ? ours : anyones;
}

/** A field may begin with the name of the one robot that it is for. For an image set `noindex` counts too. */
export function forbidsUse(fields: string[], userAgent: string, isImageSet = false): boolean {
  const forbidding = isImageSet ? /(^|[\s,])no(image)?(ai|index)($|[\s,])/ : /(^|[\s,])no(image)?ai($|[\s,])/;
  return fields.some((field) => {
    const [, agent, directives = ""] = /^(?:\s*([\w-]+)\s*:)?(.*)$/s.exec(field.toLowerCase()) ?? [];
    const isDirective = /^(max-|unavailable_after)/.test(agent ?? "");
    const applies = !agent || isDirective || agent === tokenOf(userAgent);
    return applies && forbidding.test(directives);
  });
}
