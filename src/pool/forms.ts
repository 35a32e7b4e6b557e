/** The flat forms of what nearly every URL sends between a channel and its worker. */

import type { Outcome, Stored, TimedOutcome } from "../model/outcome.js";
import { NO_OPTIONS, type Request, type RequestOptions } from "../model/request.js";
import type { AllFields, FlatForm } from "../runtime/flat.js";
import type { Ended } from "./messages.js";

type Optional = string | undefined;

export const REQUEST: FlatForm<
  Request,
  [number, number, string, Optional, RequestOptions | undefined, number, string, boolean, boolean]
> = {
  width: 9,
  flatten: ({ id, kind, fetch, url, path, options, worker, address, paced, timed, lenient, critical }) =>
    kind === "file" && !lenient && !timed
      ? [id, fetch, url, path, options === NO_OPTIONS ? undefined : options, worker, address, paced, critical]
      : undefined,
  restore: (id, fetch, url, path, options = NO_OPTIONS, worker, address, paced, critical) =>
    ({
      id,
      kind: "file",
      fetch,
      url,
      path,
      options,
      worker,
      address,
      paced,
      timed: false,
      lenient: false,
      critical,
    }) satisfies AllFields<Request>,
};

/** The archive's file is undefined for a file of its own. */
export type StoredValues = [
  status: number | undefined,
  bytes: number,
  details: string,
  file: Optional,
  position: number,
  length: number,
  holder: Optional,
];

export const STORED: FlatForm<Outcome, StoredValues> = {
  width: 7,
  flatten(outcome) {
    if (outcome.kind !== "stored" || outcome.spentJournal || outcome.quota || outcome.retryAfter) return undefined;
    const { status, bytes, details, sample, holder } = outcome;
    return [status, bytes, details, sample?.file, sample?.position ?? 0, sample?.length ?? 0, holder];
  },
  restore: (status, bytes, details, file, position, length, holder) =>
    ({
      kind: "stored",
      status,
      bytes,
      details,
      sample: file === undefined ? undefined : { file, position, length },
      holder,
    }) satisfies AllFields<Stored, "spentJournal" | "quota" | "retryAfter">,
};

export const ENDED: FlatForm<Ended, [number, number, number | undefined, ...StoredValues]> = {
  width: 10,
  flatten([request, writtenAt, outcome]) {
    const stored = outcome.timing ? undefined : STORED.flatten(outcome);
    return stored && [request, writtenAt, outcome.served, ...stored];
  },
  restore: (request, writtenAt, served, ...stored) => [
    request,
    writtenAt,
    Object.assign(STORED.restore(...stored), { served } satisfies AllFields<
      Omit<TimedOutcome, keyof Outcome>,
      "timing"
    >),
  ],
};
