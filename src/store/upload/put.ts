/** Puts one file into the bucket. The store checks each request's MD5, and replaces no object but this folder's own. */

import { createHash } from "node:crypto";
import { appendFileSync, closeSync, existsSync, fstatSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type * as Sdk from "@aws-sdk/client-s3";
import { HaltError } from "../../model/errors.js";
import { now } from "../../runtime/clock.js";
import { quoted } from "../../runtime/units.js";
import type { Destination, Outgoing } from "./destination.js";
import { type CallOptions, type Place, placeOf, type S3, urlOf } from "./s3.js";
import { abortUpload, noteUpload, PART_SIZE } from "./unfinished.js";

/** A store takes 10,000 parts at most, and some want all but the last of one size. */
const PARTS = { most: 10_000, atOnce: 3 };

/** So often, an object may change between our look at it and our write. */
const MOST_RACES = 5;

export const withMd5 = (Body: Buffer): { Body: Buffer; ContentMD5: string } => ({
  Body,
  ContentMD5: createHash("md5").update(Body).digest("base64"),
});

/** Gives false for an object that stays, since someone else has written it. */
export async function removeObject(
  s3: S3,
  place: Place,
  owner: string,
  { bytes, ...deleting }: CallOptions & { bytes?: number | undefined },
): Promise<boolean> {
  const what = `delete ${urlOf(place)}`;
  const head = await s3.call(what, (client) => client.headObject(place), { expected: [404] });
  if (!head) return true;
  if (head.Metadata?.politeget !== owner || head.ContentLength !== (bytes ?? head.ContentLength)) return false;
  await s3.call(what, (client) => client.deleteObject(place), { ...deleting, needs: "s3:DeleteObject" });
  return true;
}

/** Fills the buffer from the file, as far as that goes, and gives the filled part. */
type Read = (buffer: Buffer, start: number) => Buffer;

/** A joiner whose lease has run out looks this often whether it was renewed. */
const LEASE_CHECK = 100;

type Precondition = { IfNoneMatch?: string; IfMatch?: string | undefined };

export class Upload {
  readonly #place: Place;
  readonly #what: string;
  readonly #description: { Metadata: Record<string, string>; ContentType: string };

  constructor(
    readonly s3: S3,
    readonly to: Destination,
    readonly outgoing: Outgoing,
  ) {
    const { path, contentType = "" } = outgoing;
    this.#place = placeOf(to.url, path);
    this.#what = `upload ${urlOf(this.#place)}`;
    // The type is a server's text. A signature would not survive other characters than these.
    const ContentType = /^[\w.+-]+\/[ -~]{1,200}$/.test(contentType) ? contentType : "application/octet-stream";
    this.#description = { Metadata: { politeget: to.owner }, ContentType };
  }

  /** The file leaves DIR once it is in the bucket. One that has left already must be there. */
  async move(): Promise<void> {
    const [{ output }, { path, file: source = path, bytes }] = [this.to, this.outgoing];
    const file = join(output, source);
    const check = (size: number | undefined): void => {
      if (size !== undefined && size === (bytes ?? size)) return;
      throw new HaltError(`${file} is missing or has changed: run politeget verify ${quoted(output)} first`);
    };
    if (!existsSync(file)) return check((await this.#objectThere())?.size);
    const descriptor = openSync(file, "r");
    try {
      const { size } = fstatSync(descriptor);
      check(size);
      const read: Read = (buffer, start) => {
        const bytes = buffer.subarray(0, size - start);
        for (let done = 0, count = 0; done < bytes.length; done += count) {
          count = readSync(descriptor, bytes, done, bytes.length - done, start + done);
          if (count === 0) throw new HaltError(`${file} has changed on its way to the bucket`);
        }
        return bytes;
      };
      await (size <= PART_SIZE ? this.#putWhole(read(Buffer.allocUnsafe(size), 0)) : this.#putInParts(size, read));
    } finally {
      closeSync(descriptor);
    }
    rmSync(file);
  }

  /** This folder's object, if that is there. Anyone else's halts the run. */
  async #objectThere(): Promise<{ size: number; etag: string | undefined } | undefined> {
    const head = await this.s3.call(this.#what, (client) => client.headObject(this.#place), { expected: [404] });
    if (!head || head.Metadata?.politeget === this.to.owner)
      return head && { size: head.ContentLength ?? 0, etag: head.ETag };
    throw new HaltError(
      `${urlOf(this.#place)} is there already and is not from this folder, so it was not replaced. Move it and run the same command again. If nothing has been uploaded yet, you can choose another --upload instead`,
    );
  }

  /** A joiner can freeze in the middle of its write. With this condition, that write cannot replace a later one. */
  async #condition(): Promise<Precondition> {
    const { obeys, lease } = this.to;
    const there = await this.#objectThere();
    if (!there) return obeys.ifNoneMatch ? { IfNoneMatch: "*" } : {};
    return lease && obeys.ifMatch ? { IfMatch: there.etag } : {};
  }

  /** Makes the request that publishes the object. Gives nothing if the store answers with one of `refusals`. */
  #publish(request: (client: Sdk.S3) => Promise<object>, refusals: number[]): Promise<object | undefined> {
    const whenLeased = async (client: Sdk.S3): Promise<object> => {
      await this.#hasLease();
      return request(client);
    };
    return this.s3.call(this.#what, whenLeased, { expected: refusals });
  }

  /** The thread is ended once the lease is lost for good. */
  async #hasLease(): Promise<void> {
    while (now() >= (this.to.lease?.[0] ?? Infinity)) await sleep(LEASE_CHECK);
  }

  async #putWhole(bytes: Buffer): Promise<void> {
    const object = { ...this.#place, ...withMd5(bytes), ...this.#description };
    for (let races = 0; races < MOST_RACES; races++) {
      // Most objects are new, so the first try does without a look.
      const condition: Precondition =
        races === 0 && this.to.obeys.ifNoneMatch ? { IfNoneMatch: "*" } : await this.#condition();
      const refusals = condition.IfMatch ? [404, 412] : [412];
      if (await this.#publish((client) => client.putObject({ ...object, ...condition }), refusals)) return;
    }
    throw new HaltError(`cannot ${this.#what}: something else keeps writing there`);
  }

  async #putInParts(size: number, read: Read): Promise<void> {
    const [{ s3 }, place, what] = [this, this.#place, this.#what];
    const partSize = Math.max(PART_SIZE, Math.ceil(size / PARTS.most));
    let attempt: { UploadId: string | undefined; note: string } | undefined;
    // A store may lose an upload, or another writer may come between. Then it begins again, after a look at what is there.
    await s3.call(what, async (client) => {
      if (attempt) await abortUpload(s3, place, attempt.UploadId);
      await this.#objectThere();
      await this.#hasLease();
      attempt = { UploadId: undefined, note: attempt?.note ?? noteUpload(this.to.output, place) };
      writeFileSync(attempt.note, urlOf(place));
      const { UploadId } = await client.createMultipartUpload({ ...place, ...this.#description });
      attempt.UploadId = UploadId;
      appendFileSync(attempt.note, `\n${UploadId}`);
      const Parts = Array.from({ length: Math.ceil(size / partSize) }, (_, index) => ({
        PartNumber: index + 1,
        ETag: "",
      }));
      const unsent = Parts.values();
      const sendParts = async (): Promise<void> => {
        const buffer = Buffer.allocUnsafe(partSize);
        for (const part of unsent) {
          const { PartNumber } = part;
          const request = { ...place, UploadId, PartNumber, ...withMd5(read(buffer, (PartNumber - 1) * partSize)) };
          part.ETag = (await s3.call(what, (each) => each.uploadPart(request), { expected: [404] }))?.ETag ?? "";
        }
      };
      await Promise.all(Array.from({ length: PARTS.atOnce }, sendParts));
      const parts = { ...place, UploadId, MultipartUpload: { Parts }, ...(await this.#condition()) };
      if (!(await this.#publish((each) => each.completeMultipartUpload(parts), [400, 404, 409, 412])))
        throw Object.assign(new Error(), { code: "it has lost the parts" });
      rmSync(attempt.note);
    });
  }
}
