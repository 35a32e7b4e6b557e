/** The kinds of value that an option can take, each with its one parser. */

import { isIP } from "node:net";
import { isTemplate } from "../naming/template.js";
import { readWhere } from "./where.js";

export interface Kind<Given, Parsed> {
  /** How help shows the value, such as `DURATION`; empty for a flag. */
  shape: string;
  repeatable?: boolean;
  /** Takes what a program passes or the text of a command line. Throws a sentence that goes after the option's name. */
  parse(given: Given): Parsed;
}

function refuse(given: unknown, wanted: string): never {
  throw new Error(`must be ${wanted}, not ${typeof given === "number" ? given : JSON.stringify(given)}`);
}

function measure(given: unknown, units: Record<string, number>, wanted: string): number {
  const isScalar = typeof given === "string" || typeof given === "number";
  const [, amount, unit = ""] = (isScalar && /^(\d+\.?\d*|\.\d+)\s*([a-z]*)$/i.exec(String(given).trim())) || [];
  const value = Number(amount) * (units[unit.toLowerCase()] ?? Number.NaN);
  return Number.isFinite(value) ? value : refuse(given, wanted);
}

export const flag: Kind<boolean, boolean> = {
  shape: "",
  parse: (given) => (typeof given === "boolean" ? given : refuse(given, "true or false")),
};

export function text(shape: string): Kind<string, string> {
  return { shape, parse: (given) => (typeof given === "string" && given ? given : refuse(given, `a ${shape}`)) };
}

/** A bucket's URL would otherwise become a folder named `s3:`. */
export function folder(shape: string): Kind<string, string> {
  return {
    shape,
    parse(given) {
      if (!/^[a-z][a-z\d]+:\/\//i.test(given)) return text(shape).parse(given);
      throw new Error(
        "must be a local folder, not a URL. A download goes on to a bucket with --upload s3://BUCKET/PREFIX",
      );
    },
  };
}

/** A `-` may stand for a `_`. */
export function choice<const Name extends string>(...names: Name[]): Kind<Name | Dashed<Name>, Name> {
  return {
    shape: names.join("|"),
    parse: (given) =>
      names.find((name) => name === String(given).replaceAll("-", "_")) ?? refuse(given, `one of ${names.join(", ")}`),
  };
}

type Dashed<Name> = Name extends `${infer Start}_${infer Rest}` ? `${Start}-${Dashed<Rest>}` : Name;

export const ratio: Kind<number, number> = {
  shape: "RATIO",
  parse(given) {
    const value = measure(given, { "": 1 }, "a number from 1 up");
    return value >= 1 ? value : refuse(given, "a number from 1 up");
  },
};

export function count(least: number, most = Number.MAX_SAFE_INTEGER): Kind<number, number> {
  const wanted = `a whole number from ${least}${most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : " up"}`;
  return {
    shape: "N",
    parse(given) {
      const value = measure(given, { "": 1 }, wanted);
      return Number.isInteger(value) && value >= least && value <= most ? value : refuse(given, wanted);
    },
  };
}

const MILLISECONDS = { ms: 1, "": 1000, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 };

/** Parsed to milliseconds. A bare number is seconds. */
export const duration: Kind<string | number, number> = {
  shape: "DURATION",
  parse: (given) => measure(given, MILLISECONDS, "a duration such as 250ms, 3s or 2m"),
};

const BYTES = Object.fromEntries(
  ["", "k", "m", "g", "t"].flatMap((unit, power) => ["", "b", "ib"].map((end) => [unit + end, 1024 ** power])),
);

export const size: Kind<string | number, number> = {
  shape: "SIZE",
  parse: (given) => Math.floor(measure(given, BYTES, "a size such as 500k, 20M or 1G")),
};

export function aboveZero<Given>(kind: Kind<Given, number>): Kind<Given, number> {
  return { ...kind, parse: (given) => kind.parse(given) || refuse(given, "above 0") };
}

/** `off` is no limit at all. */
export function orOff<Given>(kind: Kind<Given, number>): Kind<Given | "off", number | undefined> {
  return { shape: `${kind.shape}|off`, parse: (given) => (given === "off" ? undefined : kind.parse(given as Given)) };
}

export function repeated<Given, Parsed>(kind: Kind<Given, Parsed>): Kind<Given | Given[], Parsed[]> {
  return {
    shape: kind.shape,
    repeatable: true,
    parse: (given) => (Array.isArray(given) ? given : [given]).map((one) => kind.parse(one)),
  };
}

/** A header's name, or its position from 1. */
export const column: Kind<string | number, string> = {
  shape: "COLUMN",
  parse(given) {
    const name = typeof given === "string" || typeof given === "number" ? String(given).trim() : "";
    return name && name !== "0" ? name : refuse(given, "a column's name, or its number from 1");
  },
};

export const template: Kind<string, string> = {
  shape: "TEMPLATE",
  parse: (given) =>
    typeof given === "string" && given && isTemplate(given)
      ? given
      : refuse(given, "a path with each field in braces, such as {SKU}_{n}.{ext}"),
};

/** The value is never shown, since a URL can hold a password. */
export function url(...schemes: string[]): Kind<string, string> {
  return {
    shape: "URL",
    parse(given) {
      const parsed = URL.parse(given);
      if (parsed && schemes.includes(parsed.protocol.slice(0, -1))) return given;
      throw new Error(`must be a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}`);
    },
  };
}

/** Text for a header, with anything beyond ASCII as its UTF-8 bytes. The value is never shown. */
export const headerValue: Kind<string, string> = {
  shape: "TEXT",
  parse(given) {
    if (typeof given === "string" && !/\p{Cc}/u.test(given.replaceAll("\t", " "))) {
      return Buffer.from(given.trim()).toString("latin1");
    }
    throw new Error("must be one line of text");
  },
};

/** Headers that belong to the connection, which the worker manages. */
const CONNECTION_HEADERS = /^(connection|keep-alive|transfer-encoding|content-length|upgrade|expect)$/;

export const header: Kind<string, [name: string, value: string]> = {
  shape: "'NAME: VALUE'",
  parse(given) {
    const [, written, value = ""] = /^\s*([\w!#$%&'*+.^`|~-]+)\s*:(.*)$/s.exec(String(given)) ?? [];
    if (!written) throw new Error('must look like "Name: value"');
    const name = written.toLowerCase();
    if (CONNECTION_HEADERS.test(name)) throw new Error(`cannot set ${written}, which belongs to the connection`);
    return [name, headerValue.parse(value)];
  },
};

/** `name`, `*.name` or `*`, in the spelling that hosts are compared in. */
export function hostPattern(given: string): string {
  if (given === "*") return given;
  const [, star = "", name = ""] = /^(\*\.)?([^*/@\s]+)$/.exec(given) ?? [];
  const parsed = URL.parse(`http://${isIP(name) === 6 ? `[${name}]` : name}`);
  if (!parsed || /:\d*$/.test(isIP(name) ? "" : name)) refuse(given, "a host without a port, or *.host");
  return star + parsed.hostname.replace(/\.$/, "");
}

export const hostDelay: Kind<string, [pattern: string, delay: number]> = {
  shape: "HOST=DURATION",
  parse(given) {
    const [, pattern, delay] = /^([^=]+)=(.+)$/.exec(String(given)) ?? [];
    if (!pattern || !delay) refuse(given, "HOST=DURATION, such as *.cdn.example=50ms");
    return [hostPattern(pattern.trim()), duration.parse(delay)];
  },
};

export const mediaTypes: Kind<string | string[], string[]> = {
  shape: "TYPE",
  repeatable: true,
  parse: (given) =>
    [given]
      .flat()
      .flatMap((list) => String(list).split(","))
      .map((type) => type.trim().toLowerCase())
      .map((type) => (/^([\w.+-]+|\*)\/([\w.+-]+|\*)$/.test(type) ? type : refuse(type, "a type such as image/*"))),
};

export const nameServer: Kind<string, string> = {
  shape: "IP[:PORT]",
  parse(given) {
    const [, ip = "", port = "53"] = /^\[(.+)\](?::(\d+))?$/.exec(given) ?? /^([\d.]+):(\d+)$/.exec(given) ?? [];
    const usable = isIP(given) || (isIP(ip) && Number(port) >= 1 && Number(port) <= 65535);
    return usable ? given : refuse(given, "an IP address, with or without a port");
  },
};

/** A number of rows, or a share of all rows. */
export const allowance: Kind<string | number, { rows: number } | { percent: number }> = {
  shape: "N|PERCENT%",
  parse(given) {
    const wanted = "a count, or a percentage such as 5%";
    const isShare = String(given).endsWith("%");
    const value = Number(/^(\d+\.?\d*)%?$/.exec(String(given))?.[1]);
    if (isShare) return value <= 100 ? { percent: value } : refuse(given, wanted);
    return Number.isInteger(value) ? { rows: value } : refuse(given, wanted);
  },
};

export const percentage: Kind<string | number, number> = {
  shape: "PERCENT%",
  parse(given) {
    const value = Number(/^(\d+\.?\d*|\.\d+)%?$/.exec(String(given))?.[1]);
    return value > 0 && value <= 100 ? value : refuse(given, "a percentage above 0, such as 5%");
  },
};

export const where: Kind<string, string> = {
  shape: "CONDITION",
  parse(given) {
    readWhere(text("condition").parse(given));
    return given;
  },
};

export const bucket: Kind<string, string> = {
  shape: "s3://BUCKET/PREFIX",
  parse(given) {
    if (/^s3:\/\/[\w.-]+(\/\P{Cc}*)?$/u.test(given)) return given.replace(/\/+$/, "");
    throw new Error("must look like s3://BUCKET/PREFIX");
  },
};
