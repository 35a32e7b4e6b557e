/** Settings for single hosts, from `--host-delay` and the config file. */

export interface HostRule {
  delay?: number;
  perIp?: number;
  headers?: Record<string, string>;
  tokenCommand?: string;
  insecure?: boolean;
  skip?: boolean;
}

/** By pattern: `name`, `*.name` or `*`. */
export type HostRules = Map<string, HostRule>;

/** What may change while a run goes on. */
export interface LiveRules {
  delay: number;
  minDelay?: number | undefined;
  hosts: HostRules;
}

/** As a program gives them, by pattern. */
export type HostOptions = Record<
  string,
  {
    delay?: string | number;
    perIp?: number;
    header?: string | string[];
    tokenCommand?: string;
    insecure?: boolean;
    skip?: boolean;
  }
>;

const NONE: HostRule = {};

/** For each setting, and each header, the most specific pattern wins. */
export function ruleFor(host: string, rules: HostRules): HostRule {
  if (rules.size === 0) return NONE;
  const labels = host.split(".");
  const patterns = [host, ...labels.map((_, index) => ["*", ...labels.slice(index + 1)].join("."))];
  const found = patterns.reverse().flatMap((pattern) => rules.get(pattern) ?? []);
  const headers = found.flatMap((rule) => Object.entries(rule.headers ?? {}));
  return Object.assign({}, ...found, headers.length > 0 && { headers: Object.fromEntries(headers) }) as HostRule;
}

export function delayOf(host: string, settings: LiveRules): number {
  return ruleFor(host, settings.hosts).delay ?? settings.delay;
}

/** The least delay that a host with this rule can earn. One that the user has set for it is kept. */
export function floorOf(rule: HostRule, { delay, minDelay = delay }: LiveRules): number {
  return rule.delay ?? minDelay;
}

/** Given with `-H`, these headers go only to the first host of the lists. */
export const isCredential = (name: string): boolean => name === "authorization" || name === "cookie";

/** Whether a run has any that go only to that host. */
export const hasCredentials = (run: { header: [string, string][]; tokenCommand: string | undefined }): boolean =>
  run.tokenCommand !== undefined || run.header.some(([name]) => isCredential(name));
