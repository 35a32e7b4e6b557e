/** What is uploaded, and where to. These types name nothing of the S3 client, which is an optional package. */

/** Which conditions of a write the store obeys. Some ignore them. */
export interface Conditions {
  ifNoneMatch: boolean;
  ifMatch: boolean;
}

export interface Destination {
  output: string;
  /** `s3://BUCKET/PREFIX`. */
  url: string;
  /** The folder's id, which each of its objects has as metadata. */
  owner: string;
  obeys: Conditions;
  /** On a joiner, in shared memory: until when it may publish. After that, its rows may be another machine's. */
  lease?: Float64Array;
}

/** A file that is to become an object. Paths are relative to DIR. */
export interface Outgoing {
  path: string;
  /** Where it is, if not at `path`. */
  file?: string;
  contentType: string | undefined;
  /** Its recorded length, if it has one. */
  bytes?: number;
}
