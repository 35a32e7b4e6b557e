/** The TOML file of `--config`. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import type * as Toml from "smol-toml";
import { codeOf, messageOf, UsageError } from "../model/errors.js";
import { dashed, OPTIONS, type OptionName, type Options } from "../options.js";
import { encodingOf, iconv } from "../runtime/encoding.js";
import * as kinds from "../values/kinds.js";
import type { HostRule } from "./hosts.js";
import { suggestion } from "./spelling.js";

export interface Config {
  options: Options;
  hosts: [pattern: string, rule: HostRule][];
}

/** Options whose value is a path, which is taken from the place where it was written. */
const PATHS = ["output", "handler", "netrcFile", "cookies", "config", "metricsFile", "checksums"] as const;

export function withAbsolutePaths(options: Options, folder: string): Options {
  const given = PATHS.flatMap((name) => {
    const path = options[name];
    const isPackage = name === "handler" && path?.startsWith("politeget/");
    return typeof path === "string" && path && !isPackage ? [[name, resolve(folder, path)]] : [];
  });
  return { ...options, ...Object.fromEntries(given) };
}

/** The text of a file that an option names, without a byte order mark. */
export function readNamed(option: string, path: string): string {
  try {
    const bytes = readFileSync(path);
    return iconv().decode(bytes, encodingOf(bytes));
  } catch (error) {
    throw new UsageError(`--${option} ${path}: ${codeOf(error) === "ENOENT" ? "no such file" : messageOf(error)}`);
  }
}

const NAMES = new Map((Object.keys(OPTIONS) as OptionName[]).map((name) => [dashed(name), name]));
NAMES.delete("config");

const HOST_KEYS = ["delay", "per-ip", "header", "token-command", "insecure", "skip"];

export function readConfig(path: string): Config {
  const { hosts = {}, ...rest } = parseToml(path);
  const at = naming(path);
  const options = Object.entries(rest).map(([key, value]) =>
    at(key, () => {
      const name = NAMES.get(key);
      if (!name) throw new Error(`is not an option${suggestion(key, [...NAMES.keys(), "hosts"])}`);
      OPTIONS[name].kind.parse(value as never);
      return [name, value];
    }),
  );
  return { options: withAbsolutePaths(Object.fromEntries(options), dirname(path)), hosts: readHosts(hosts, path) };
}

/** What goes wrong in `read` becomes a `UsageError` that names the source and the key. */
function naming(source: string): <Value>(key: string, read: () => Value) => Value {
  return (key, read) => {
    try {
      return read();
    } catch (error) {
      throw error instanceof UsageError ? error : new UsageError(`${source}: ${key} ${messageOf(error)}`);
    }
  };
}

/** The tables of a config file's `hosts`, or a program's. */
export function readHosts(hosts: unknown, source: string): Config["hosts"] {
  const at = naming(source);
  return Object.entries(at("hosts", () => table(hosts))).map(([pattern, value]) => {
    const place = `hosts.${JSON.stringify(pattern)}`;
    const rule: HostRule = {};
    for (const [key, given] of Object.entries(at(place, () => table(value)))) {
      if (given !== undefined) at(`${place}.${key}`, () => setHostKey(rule, dashed(key), given as never));
    }
    return [at(place, () => kinds.hostPattern(pattern)), rule];
  });
}

function setHostKey(rule: HostRule, key: string, given: never): void {
  if (key === "delay") rule.delay = kinds.duration.parse(given);
  else if (key === "per-ip") rule.perIp = OPTIONS.perIp.kind.parse(given);
  else if (key === "header") rule.headers = Object.fromEntries(OPTIONS.header.kind.parse(given));
  else if (key === "token-command") rule.tokenCommand = OPTIONS.tokenCommand.kind.parse(given);
  else if (key === "insecure") rule.insecure = kinds.flag.parse(given);
  else if (key === "skip") rule.skip = kinds.flag.parse(given);
  else if (typeof given === "object")
    throw new Error('is not a setting: put the host in quotes, as in [hosts."a.org"]');
  else throw new Error(`is not one of ${HOST_KEYS.join(", ")}${suggestion(key, HOST_KEYS)}`);
}

function table(value: unknown): Record<string, unknown> {
  if (typeof value === "object" && value && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new Error('must be a table, as in [hosts."example.com"]');
}

function parseToml(path: string): Record<string, unknown> {
  const toml = createRequire(import.meta.url)("smol-toml") as typeof Toml;
  const text = readNamed("config", path);
  try {
    return toml.parse(text);
  } catch (error) {
    if (!(error instanceof toml.TomlError)) throw error;
    // The library's message goes on to quote the lines, which can hold a header's value.
    const key = /^\s*([\w-]+)\s*=/.exec(text.split("\n")[error.line - 1] ?? "")?.[1];
    throw new UsageError(`${path}, line ${error.line}${key ? ` (${key})` : ""}: ${error.message.split("\n")[0]}`);
  }
}
