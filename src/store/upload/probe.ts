/** Tries all that a run will ask of its bucket on a small object, so that a missing permission shows before any download. */
import type * as Sdk from "@aws-sdk/client-s3";
import type { Conditions } from "./destination.js";
import { withMd5 } from "./put.js";
import { type AtStart, placeOf, type S3, statusOf } from "./s3.js";

/** Every run has the same, so that the next one deletes what a kill has left. */
const PROBE = ".politeget-probe-7c1e4b52";

export interface ProbeOptions {
  atStart: AtStart;
  /** The run is to delete objects. Else it can do without that permission. */
  deletes?: boolean;
}

/** Another run's probe can come between. The bucket then counts as one that obeys no condition, which is the safe side. */
export async function probeBucket(s3: S3, url: string, { atStart, deletes }: ProbeOptions): Promise<Conditions> {
  const [place, absent] = [placeOf(url, PROBE), placeOf(url, `${PROBE}-absent`)];
  const object = { ...place, ...withMd5(Buffer.from("probe")) };
  const what = `write to --upload ${url}`;
  /** Gives the answer's status. Stores differ in what they know, so only a 403 counts as a fault. */
  const ask = (needs: string, request: (client: Sdk.S3) => Promise<unknown>): Promise<number | undefined> => {
    const tolerate = (error: unknown): number => {
      const status = statusOf(error) ?? 0;
      if ([400, 404, 405, 409, 412, 501].includes(status)) return status;
      throw error;
    };
    return s3.call(what, (client) => request(client).then(() => 200, tolerate), { atStart, needs });
  };
  const putIf = (condition: object) => ask("s3:PutObject", (client) => client.putObject({ ...object, ...condition }));
  const remove = () =>
    s3.call(what, (client) => client.deleteObject(place), {
      atStart,
      needs: "s3:DeleteObject",
      expected: deletes ? [404] : [403, 404],
    });

  const put = await s3.call(what, (client) => client.putObject(object), { atStart, needs: "s3:PutObject" });
  try {
    await ask("s3:GetObject", (client) => client.headObject(place));
    // Without it, Amazon answers 403 for an object that is not there.
    await ask("s3:ListBucket", (client) => client.headObject(absent));
    await ask("s3:AbortMultipartUpload", (client) => client.abortMultipartUpload({ ...absent, UploadId: "none" }));
    await ask("s3:ListBucketMultipartUploads", (client) =>
      client.listMultipartUploads({ Bucket: place.Bucket, Prefix: place.Key }),
    );
    return {
      ifNoneMatch: (await putIf({ IfNoneMatch: "*" })) === 412,
      ifMatch: (await putIf({ IfMatch: '"0"' })) === 412 && (await putIf({ IfMatch: put?.ETag })) === 200,
    };
  } finally {
    await remove();
  }
}
