/** Where a run keeps its own things, relative to DIR. */
export const STATE = ".politeget";
export const DATABASE = `${STATE}/frontier.db`;
export const LOCK = `${STATE}/lock`;

/** A folder for each thread, with the files that it is writing. Cleared at the start and end of a run. */
export const TEMPORARY = `${STATE}/temporary`;

/** Lists from servers, until they are read. */
export const LISTS = `${STATE}/lists`;

/** A note for each upload in parts that is under way, by which the next run can abort it. */
export const UPLOADS = `${STATE}/uploads`;

/** What was named and may not be committed yet. */
export const JOURNAL = `${STATE}/journal`;

/** Files that can be resumed: `ID.json` says what they are part of. */
export const PARTIAL = `${STATE}/partial`;
