/** The S3 client, behind retries and errors in words. */
import { setTimeout as sleep } from "node:timers/promises";
import type * as Sdk from "@aws-sdk/client-s3";
import { codeOf, HaltError, UsageError } from "../../model/errors.js";
import { abortable } from "../../runtime/abort.js";
import { now } from "../../runtime/clock.js";
import { missingPackage } from "../../runtime/optional.js";
import type { AwsSettings } from "./aws-settings.js";

/** In milliseconds. A store may be away for `patience` before the run halts. */
const RETRY = { first: 200, longest: 10_000, patience: 5 * 60_000, atStart: 3000 };

/** One request is made again at once this often, after an answer that has corrected our clock or the region. */
const MOST_CORRECTIONS = 3;

const UNSIGNED = {
  credentials: { accessKeyId: "none", secretAccessKey: "none" },
  signer: { sign: async (request: unknown) => request },
} as Sdk.S3ClientConfig;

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

const lacksCredentials = (error: unknown): boolean => (error as Error).name === "CredentialsProviderError";

export interface CallOptions {
  /** These statuses give undefined. */
  expected?: number[];
  atStart?: AtStart | undefined;
  /** The permission that a 403 shows to be missing. */
  needs?: string;
}

export class S3 {
  readonly #sdk: typeof Sdk;
  readonly #settings: AwsSettings;
  readonly #signal: AbortSignal | undefined;
  readonly #mayBeUnsigned: boolean;
  /** What the store's answers have corrected, and `UNSIGNED` once no credentials were found. */
  #learned: Sdk.S3ClientConfig = {};
  #client: Sdk.S3;

  private constructor(sdk: typeof Sdk, settings: AwsSettings, signal: AbortSignal | undefined, mayBeUnsigned: boolean) {
    this.#sdk = sdk;
    this.#settings = settings;
    this.#signal = signal;
    this.#mayBeUnsigned = mayBeUnsigned;
    this.#client = this.#connect();
  }

  /** The signal ends every request and every wait. */
  static async load(signal?: AbortSignal, mayBeUnsigned = false): Promise<S3> {
    // The client would warn of Node versions on standard error, once for each thread.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    const sdk = await import("@aws-sdk/client-s3").catch((error: unknown) => {
      throw missingPackage("S3", "@aws-sdk/client-s3", error);
    });
    const { readAwsSettings } = await import("./aws-settings.js");
    return new S3(sdk, await readAwsSettings(sdk), signal, mayBeUnsigned);
  }

  /**
   * Tries until it works. `atStart`, it gives up soon, and a fault is taken for a mistake in the command, except that a
   * folder's own store may be away. Later any fault may pass, as when credentials are renewed.
   */
  async call<Value>(
    what: string,
    request: (client: Sdk.S3) => Promise<Value>,
    { expected = [], atStart, needs }: CallOptions = {},
  ): Promise<Value | undefined> {
    let until: number | undefined;
    for (let wait = RETRY.first, corrections = 0; ; ) {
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
        if (corrections++ < MOST_CORRECTIONS && (await this.#learnFrom(error, client))) continue;
        until ??= now() + (atStart ? RETRY.atStart : RETRY.patience);
        const isRefusal = status >= 300 && status < 500 && status !== 408 && status !== 429;
        const isMistake = isRefusal || (now() > until && (atStart === "new" || lacksCredentials(error)));
        const problem = `cannot ${what}: ${this.#inWords(error, needs)}`;
        if (atStart && isMistake) throw new UsageError(problem);
        if (now() > until) throw new HaltError(`${problem}. Fix that, then run the same command again`);
        // A new client reads the credentials again.
        if (isRefusal && client === this.#client) this.#reconnect({});
        await sleep(wait * (0.5 + Math.random()), undefined, { signal: this.#signal }).catch(() =>
          this.#signal?.throwIfAborted(),
        );
        wait = Math.min(2 * wait, RETRY.longest);
      }
    }
  }

  /** Returns whether the same request will now be made otherwise. */
  async #learnFrom(error: unknown, client: Sdk.S3): Promise<boolean> {
    const { $metadata, $response } = error as Sdk.S3ServiceException;
    const region = $response?.headers["x-amz-bucket-region"] ?? "";
    if (/^[\w-]+$/.test(region) && region !== (await client.config.region())) this.#reconnect({ region });
    else if (this.#mayBeUnsigned && lacksCredentials(error)) this.#reconnect(UNSIGNED);
    // The client has corrected its clock by itself.
    else return "clockSkewCorrected" in ($metadata ?? {});
    return true;
  }

  /** A store's own message can quote the request, and so a key or a token. */
  #inWords(error: unknown, needs: string | undefined): string {
    const [{ name }, status, { endpoint }] = [error as Error, statusOf(error), this.#settings];
    if (lacksCredentials(error)) return "no credentials were found in the AWS variables or files";
    if (!status)
      return `the store${endpoint ? ` at ${URL.parse(endpoint)?.host}` : ""} cannot be reached (${codeOf(error) || name})`;
    const answer = `the store answered ${status} ${name.slice(0, 60)}`;
    if (status !== 403) return answer;
    if (this.#learned.signer) return `${answer}, and no credentials were found in the AWS variables or files`;
    // An answer to HEAD has no body, and so no name.
    return needs && /^(AccessDenied|Forbidden|403|Unknown)/.test(name)
      ? `${answer}. The credentials need the permission ${needs}`
      : answer;
  }

  #reconnect(learned: Sdk.S3ClientConfig): void {
    this.#learned = { ...this.#learned, ...learned, systemClockOffset: this.#client.config.systemClockOffset };
    this.#client = this.#connect();
  }

  #connect(): Sdk.S3 {
    const client = new this.#sdk.S3({
      maxAttempts: 1,
      ignoreCache: true,
      expectContinueHeader: false,
      // Stores other than Amazon's refuse its newer checksums.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      ...this.#settings.client,
      ...this.#learned,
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

/** An error of our own disk, which waiting does not mend. */
const isLocal = (error: unknown): boolean => /^(ENOSPC|EDQUOT|EROFS|EIO|EACCES|ENOENT)$/.test(codeOf(error));
