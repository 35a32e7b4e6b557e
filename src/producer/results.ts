/** The details of a result that has no file, and so was not made on a worker's thread. */
import type { Fetch } from "../model/fetch.js";
import type { FinalOutcome } from "../model/outcome.js";
import { detailsOf } from "../model/result.js";

export function detailsWithoutFile(
  fetch: Fetch,
  outcome: FinalOutcome,
  { url, ip, worker }: { url: string; ip: string | undefined; worker: string | undefined },
): string {
  const isFtpReply = outcome.kind === "failed" && outcome.error === "ftp_status";
  const details = detailsOf(isFtpReply ? { ...outcome, status: undefined } : outcome, {
    finalUrl: url === fetch.url ? undefined : url,
    ip,
    answered: outcome.kind !== "failed" || outcome.status !== undefined,
    attempts: fetch.attempts ?? 0,
    worker,
  });
  return JSON.stringify(details);
}
