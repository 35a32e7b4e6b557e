/** The S3 client, behind retries and errors in words. Credentials, region and endpoint are the client's to find. */
import { setTimeout as sleep } from "node:timers/promises";
import type * as Sdk from "@aws-sdk/client-s3";
import { codeOf, HaltError, UsageError } from "../../model/errors.js";
import { abortable } from "../../runtime/abort.js";
import { now } from "../../runtime/clock.js";
import { missingPackage } from "../../runtime/optional.js";

/** In milliseconds. A store may be away for `patience` before the run halts. */
const RETRY = { first: 200, longest: 10_000, patience: 5 * 60_000, atStart: 3000 };
const TIMEOUTS = { connectionTimeout: 10_000, socketTimeout: 60_000 };

export interface Place {
  Bucket: string;
  Key: string;
}

/** `s3://BUCKET/KEY`, with `path` after it. */
export function placeOf(url: string, path?: string): Place {
  const [, Bucket = "", Key = ""] = /^s3:\/\/([^/]*)\/?(.*)$/is.exec(path ? `${url}/${path}` : url) ?? [];
  return { Bucket, Key };
}

/** For the first requests of a command. A bucket is the folder's `own` once a run has written to it, and else `new`. */
export type AtStart = "new" | "own";

export const urlOf = ({ Bucket, Key }: Place): string => `s3://${Bucket}/${Key}`;

export const statusOf = (error: unknown): number | undefined =>
  (error as Sdk.S3ServiceException).$metadata?.httpStatusCode;

function missingSetting(error: unknown): string | undefined {
  const { name, message } = error as Error;
  if (message === "Region is missing") return "no region is set, as by AWS_REGION";
  return name === "CredentialsProviderError" ? "no credentials were found in the AWS variables or files" : undefined;
}

/** A store's own message can quote the request, and so a key or a token. */
function inWords(error: unknown): string {
  const [{ name }, status, missing] = [error as Error, statusOf(error), missingSetting(error)];
  if (missing) return missing;
  return status
    ? `the store answered ${status} ${name.slice(0, 60)}`
    : `the store${endpointHost()} cannot be reached (${codeOf(error) || name})`;
}

export class S3 {
  readonly #sdk: typeof Sdk;
  readonly #signal: AbortSignal | undefined;
  #client: Sdk.S3;

  private constructor(sdk: typeof Sdk, signal: AbortSignal | undefined) {
    this.#sdk = sdk;
    this.#signal = signal;
    this.#client = this.#connect();
  }

  /** The signal ends every request and every wait. */
  static async load(signal?: AbortSignal): Promise<S3> {
    // The client would warn of Node versions on standard error, once for each thread.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    try {
      return new S3(await import("@aws-sdk/client-s3"), signal);
    } catch (error) {
      throw missingPackage("S3", "@aws-sdk/client-s3", error);
    }
  }

  /**
   * Tries until it works. A status among `expected` gives undefined. `atStart`, it gives up soon, and a fault is taken for
   * a mistake in the command, except that a folder's own store may be away. Later any fault may pass, as when credentials
   * are renewed.
   */
  async call<Value>(
    what: string,
    request: (client: Sdk.S3) => Promise<Value>,
    { expected = [], atStart }: { expected?: number[]; atStart?: AtStart | undefined } = {},
  ): Promise<Value | undefined> {
    let until: number | undefined;
    for (let wait = RETRY.first; ; wait = Math.min(2 * wait, RETRY.longest)) {
      const client = this.#client;
      try {
        return await abortable(request(client), this.#signal);
      } catch (error) {
        if (this.#signal?.aborted) {
          client.destroy();
          throw this.#signal.reason;
        }
        const status = statusOf(error) ?? 0;
        if (expected.includes(status)) return undefined;
        if (error instanceof HaltError || error instanceof UsageError || isLocal(error)) throw error;
        until ??= now() + (atStart ? RETRY.atStart : RETRY.patience);
        const isRefusal = status >= 300 && status < 500 && status !== 408 && status !== 429;
        const isMistake = isRefusal || (now() > until && (atStart === "new" || !!missingSetting(error)));
        if (atStart && isMistake) throw new UsageError(`cannot ${what}: ${inWords(error)}`);
        if (now() > until)
          throw new HaltError(`cannot ${what}: ${inWords(error)}. Mend that, then run the same command again`);
        // A new client reads the credentials again.
        if (isRefusal && client === this.#client) this.#client = this.#connect();
        await sleep(wait * (0.5 + Math.random()), undefined, { signal: this.#signal }).catch(() =>
          this.#signal?.throwIfAborted(),
        );
      }
    }
  }

  #connect(): Sdk.S3 {
    const client = new this.#sdk.S3({
      maxAttempts: 1,
      ignoreCache: true,
      followRegionRedirects: true,
      // Stores other than Amazon's refuse its newer checksums, and know no bucket by a host name.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      requestHandler: TIMEOUTS,
      ...ownEndpoint(),
    } as Sdk.S3ClientConfig);
    // Content-MD5 is signed and covers the body, so a second hash of it would only cost time.
    client.middlewareStack.add(
      (next) => (step) => {
        const { headers } = step.request as { headers: Record<string, string> };
        if (headers["content-md5"]) headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD";
        return next(step);
      },
      { step: "build" },
    );
    return client;
  }
}

let loading: Promise<S3> | undefined;

/** The one client of a task's thread, whose tasks all have the same signal. */
export const sharedS3 = (signal?: AbortSignal): Promise<S3> => (loading ??= S3.load(signal));

const endpoint = (): string | undefined => process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL;

const endpointHost = (): string =>
  endpoint() ? ` at ${URL.parse(endpoint() as string)?.host} (AWS_ENDPOINT_URL)` : "";

/** A store that is not Amazon's seldom has regions. */
function ownEndpoint(): Sdk.S3ClientConfig {
  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const isOwn = !!endpoint();
  const region = AWS_REGION ?? AWS_DEFAULT_REGION ?? (isOwn ? "us-east-1" : undefined);
  return { forcePathStyle: isOwn, ...(region && { region }) };
}

/** An error of our own disk, which waiting does not mend. */
const isLocal = (error: unknown): boolean => /^(ENOSPC|EDQUOT|EROFS|EIO|EACCES|ENOENT)$/.test(codeOf(error));
