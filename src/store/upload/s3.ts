/** The S3 client, behind retries and errors in words. Credentials, region and endpoint are the client's to find. */
import { setTimeout as sleep } from "node:timers/promises";
import type * as Sdk from "@aws-sdk/client-s3";
import { codeOf, HaltError, UsageError } from "../../model/errors.js";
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

export const urlOf = ({ Bucket, Key }: Place): string => `s3://${Bucket}/${Key}`;

export const statusOf = (error: unknown): number | undefined =>
  (error as Sdk.S3ServiceException).$metadata?.httpStatusCode;

/** A store's own message can quote the request, and so a key or a token. */
function inWords(error: unknown): string {
  const { name, message } = error as Error;
  if (message === "Region is missing") return "no region is set, as by AWS_REGION";
  if (name === "CredentialsProviderError") return "no credentials were found in the AWS variables or files";
  const status = statusOf(error);
  return status
    ? `the store answered ${status} ${name.slice(0, 60)}`
    : `the store${endpointHost()} cannot be reached (${codeOf(error) || name})`;
}

export class S3 {
  readonly #sdk: typeof Sdk;
  #client: Sdk.S3;

  private constructor(sdk: typeof Sdk) {
    this.#sdk = sdk;
    this.#client = this.#connect();
  }

  static async load(): Promise<S3> {
    // The client would warn of Node versions on standard error, once for each thread.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    try {
      return new S3(await import("@aws-sdk/client-s3"));
    } catch (error) {
      throw missingPackage("S3", "@aws-sdk/client-s3", error);
    }
  }

  /**
   * Tries until it works. A status among `expected` gives undefined. `atStart`, a fault is soon taken for a mistake in the
   * command; later it may pass, as when credentials are renewed.
   */
  async call<Value>(
    what: string,
    request: (client: Sdk.S3) => Promise<Value>,
    { expected = [] as number[], atStart = false } = {},
  ): Promise<Value | undefined> {
    let until: number | undefined;
    for (let wait = RETRY.first; ; wait = Math.min(2 * wait, RETRY.longest)) {
      const client = this.#client;
      try {
        return await request(client);
      } catch (error) {
        const status = statusOf(error) ?? 0;
        if (expected.includes(status)) return undefined;
        if (error instanceof HaltError || error instanceof UsageError || isLocal(error)) throw error;
        until ??= now() + (atStart ? RETRY.atStart : RETRY.patience);
        const isRefusal = status >= 300 && status < 500 && status !== 429;
        if (atStart && (isRefusal || now() > until)) throw new UsageError(`cannot ${what}: ${inWords(error)}`);
        if (now() > until)
          throw new HaltError(`cannot ${what}: ${inWords(error)}. Mend that, then run the same command again`);
        // A new client reads the credentials again.
        if (isRefusal && client === this.#client) this.#client = this.#connect();
        await sleep(wait * (0.5 + Math.random()));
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

/** The one client of a task's thread. */
export const sharedS3 = (): Promise<S3> => (loading ??= S3.load());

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
