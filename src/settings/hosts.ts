/** Settings for single hosts, from `--host-delay` and the config file. */

export interface HostRule {
  delay?: number;
  perIp?: number;
  headers?: Record<string, string>;
  insecure?: boolean;
}

/** By pattern: `name`, `*.name` or `*`. */
export type HostRules = Map<string, HostRule>;

const NONE: HostRule = {};

/** For each setting, and each header, the most specific pattern wins. */
export function ruleFor(host: string, rules: HostRules): HostRule {
  if (rules.size === 0) return NONE;
  const labels = host.split(".");
  const patterns = [host, ...labels.map((_, index) => ["*", ...labels.slice(index + 1)].join("."))];
  return patterns.reduceRight((wider: HostRule, pattern) => {
    const rule = rules.get(pattern);
    if (!rule) return wider;
    return { ...wider, ...rule, ...(rule.headers && { headers: { ...wider.headers, ...rule.headers } }) };
  }, NONE);
}

export function delayOf(host: string, settings: { delay: number; hosts: HostRules }): number {
  return ruleFor(host, settings.hosts).delay ?? settings.delay;
}
