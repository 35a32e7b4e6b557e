/** Changes to the settings for hosts while a run goes on: from its config file, and from a program. */
import { unwatchFile, watchFile } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { messageOf, UsageError } from "../model/errors.js";
import { dashed, type OptionName, type Options } from "../options.js";
import { showSeconds } from "../runtime/units.js";
import { readConfig, readHosts } from "../settings/config.js";
import type { HostOptions, HostRule, HostRules, LiveRules } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";

/** The file is looked at this often, and read once it has been `still` for a moment, so not while it is half written. */
const WATCH = { every: 250, still: 400 };

/** Beside `[hosts]`, the options of the file that a run takes up as it goes. */
const LIVE: OptionName[] = ["delay", "minDelay", "hostDelay"];

const SHOWN_CHANGES = 8;

export interface SteeringListener {
  change(rules: LiveRules): void;
  note(text: string): void;
  warn(text: string): void;
}

export class Steering {
  readonly #perIp: number;
  readonly #listener: SteeringListener;
  /** From the options and the file, and the program's on top of those. */
  #base: LiveRules;
  #own: HostRules;
  rules: LiveRules;

  constructor({ delay, minDelay, hosts, perIp }: Settings, own: HostOptions, listener: SteeringListener) {
    this.#perIp = perIp;
    this.#listener = listener;
    this.#base = { delay, minDelay, hosts };
    this.#own = this.#read(own);
    this.rules = this.#merged();
  }

  /** `reread` gives the settings as they would be now. Returns what stops the watching. */
  watch(path: string, reread: () => Settings): () => void {
    let timer: NodeJS.Timeout | undefined;
    const atStart = readConfig(path).options;
    let seen = atStart;
    const read = (): void => {
      try {
        const { delay, minDelay, hosts } = reread();
        this.#base = { delay, minDelay, hosts };
        this.#apply(path);
        const { options } = readConfig(path);
        const names = differing(seen, options).filter((name) => differing(atStart, options).includes(name));
        seen = options;
        if (names.length > 0) this.#listener.warn(`${path}: the change to ${names.join(", ")} needs a restart`);
      } catch (error) {
        this.#listener.warn(`${messageOf(error)}; the run goes on with its old settings`);
      }
    };
    const changed = (): void => {
      clearTimeout(timer);
      timer = setTimeout(read, WATCH.still);
    };
    watchFile(path, { interval: WATCH.every }, changed);
    // It may have changed since it was first read.
    changed();
    return () => {
      clearTimeout(timer);
      unwatchFile(path, changed);
    };
  }

  /** Each pattern that it names loses what the program had set for it before. */
  setHosts(hosts: HostOptions): void {
    this.#own = new Map([...this.#own, ...this.#read(hosts)]);
    this.#apply("setHosts()");
  }

  #read(hosts: HostOptions): HostRules {
    const rules = new Map(readHosts(hosts, "the options"));
    for (const [pattern, { perIp = 0 }] of rules)
      if (perIp > this.#perIp)
        throw new UsageError(`hosts."${pattern}".perIp must be at most perIp, which is ${this.#perIp}`);
    return rules;
  }

  #merged(): LiveRules {
    const hosts = new Map(this.#base.hosts);
    for (const [pattern, rule] of this.#own) hosts.set(pattern, { ...hosts.get(pattern), ...rule });
    return { ...this.#base, hosts };
  }

  #apply(source: string): void {
    const rules = this.#merged();
    const changes = changesOf(this.rules, rules);
    if (changes.length === 0) return;
    this.rules = rules;
    this.#listener.change(rules);
    const more = changes.length > SHOWN_CHANGES ? ` and ${changes.length - SHOWN_CHANGES} more` : "";
    this.#listener.note(`${source}: now ${changes.slice(0, SHOWN_CHANGES).join(", ")}${more}`);
  }
}

/** The options that differ and are not live, as the file names them. */
function differing(old: Options, options: Options): string[] {
  const names = Object.keys({ ...old, ...options }) as OptionName[];
  return names.filter((name) => !LIVE.includes(name) && !isDeepStrictEqual(old[name], options[name])).map(dashed);
}

function changesOf(old: LiveRules, rules: LiveRules): string[] {
  const changes = old.delay === rules.delay ? [] : [show("delay", rules.delay)];
  if (old.minDelay !== rules.minDelay) changes.push(`min-${show("delay", rules.minDelay ?? rules.delay)}`);
  for (const pattern of new Set([...old.hosts.keys(), ...rules.hosts.keys()])) {
    const [before, after] = [old.hosts.get(pattern) ?? {}, rules.hosts.get(pattern) ?? {}];
    for (const key of Object.keys({ ...before, ...after }) as (keyof HostRule)[])
      if (!isDeepStrictEqual(before[key], after[key])) changes.push(`${show(key, after[key])} for ${pattern}`);
  }
  return changes;
}

/** A header's value and a command can be secret, so they are never shown. */
function show(key: keyof HostRule, value: HostRule[keyof HostRule]): string {
  if (value === undefined) return `no ${dashed(key)} of its own`;
  if (key === "headers") return "other headers";
  if (key === "tokenCommand") return "another token-command";
  return `${dashed(key)} = ${key === "delay" ? showSeconds((value as number) / 1000) : value}`;
}
