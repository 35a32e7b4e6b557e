/** What a plan or a benchmark assumes of the web. */
import type { Options } from "../../options.js";
import { parseValue } from "../../settings/settings.js";
import { aboveZero, count, duration, size } from "../../values/kinds.js";

export const ASSUMPTIONS = {
  latency: { kind: aboveZero(duration), default: "100ms", help: "Time that a response takes" },
  fileSize: { kind: size, help: "Size of each file" },
  bandwidth: { kind: aboveZero(size), shown: "no limit", help: "Bytes a second that this machine can receive" },
};

/** A plan assumes this too. The benchmark's web has no such limit. */
export const CONNECTION_SPEED = {
  kind: aboveZero(size),
  shown: "no limit",
  help: "Bytes a second that a server gives one connection",
};

export const CORES = { kind: count(1, 1024), shown: "this machine's", help: "Cores of the machine that will download" };

export interface PlanOptions extends Options {
  lists?: string[] | undefined;
  latency?: string | number | undefined;
  fileSize?: string | number | undefined;
  bandwidth?: string | number | undefined;
  connectionSpeed?: string | number | undefined;
  cores?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** In milliseconds, bytes, and bytes a second. */
export interface Assumptions {
  latency: number;
  fileSize: number | undefined;
  bandwidth: number | undefined;
}

export function parseAssumptions(given: Pick<PlanOptions, keyof Assumptions>): Assumptions {
  const parse = (name: keyof Assumptions, value: string | number | undefined): number | undefined =>
    value === undefined ? undefined : parseValue(name, ASSUMPTIONS[name].kind, value);
  const latency = parse("latency", given.latency ?? ASSUMPTIONS.latency.default) as number;
  return { latency, fileSize: parse("fileSize", given.fileSize), bandwidth: parse("bandwidth", given.bandwidth) };
}
