/** Every way a row can end badly, and the two ways a whole run can. */

/** Whether a code is temporary: tried again in this run and the next. `by status` depends on the server's reply. */
const TEMPORARY = {
  dns_failed: true,
  connect_failed: true,
  timeout: true,
  truncated: true,
  bad_response: true,
  host_down: true,
  host_blocked: true,
  checksum_mismatch: true,
  worker_crashed: true,
  http_status: "by status",
  ftp_status: "by status",
  dns_not_found: false,
  tls_failed: false,
  too_many_redirects: false,
  too_large: false,
  wrong_type: false,
  refused_address: false,
  robots: false,
  opted_out: false,
  excluded: false,
  unlisted: false,
  write_failed: false,
  handler_failed: false,
  bad_image: false,
  image_filtered: false,
  invalid_url: false,
  invalid_box: false,
  invalid_checksum: false,
  unsupported_scheme: false,
} as const;

/** A 202 is how bot checks and queues say "not yet". 501 and 505 say that the request itself will never do. */
const isTemporaryStatus = (status: number): boolean =>
  status >= 500 ? status !== 501 && status !== 505 : [202, 408, 425, 429].includes(status);

export type ErrorCode = keyof typeof TEMPORARY;

export const ERROR_CODES = Object.keys(TEMPORARY) as ErrorCode[];

/** A failed download is a value: a code for scripts and a sentence for a person. */
export interface Problem {
  error: ErrorCode;
  message: string;
}

export function isTemporary(error: ErrorCode, status = 0): boolean {
  if (error === "http_status") return isTemporaryStatus(status);
  if (error === "ftp_status") return status >= 400 && status < 500;
  return TEMPORARY[error];
}

/** The row was left out on purpose, and is `skipped` rather than `failed`. */
export const isSkip = (error: ErrorCode): boolean =>
  ["robots", "opted_out", "excluded", "unlisted", "image_filtered"].includes(error);

/** A wrong option, or a list or folder that cannot be used. The command line exits with 2. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** The run cannot go on for now, as on a full disk. Its rows stay pending, and the command line exits with 3. */
export class HaltError extends Error {
  override readonly name = "HaltError";
}

/** An error as plain data, to cross a thread or a network. */
export interface PlainError {
  name: string;
  message: string;
  stack?: string | undefined;
  code?: string | undefined;
  syscall?: string | undefined;
}

export function toPlain(error: unknown): PlainError {
  if (!(error instanceof Error)) return { name: "Error", message: String(error) };
  const { name, message, stack, syscall } = error as NodeJS.ErrnoException;
  return { name, message, stack, ...(codeOf(error) && { code: codeOf(error) }), ...(syscall && { syscall }) };
}

export function fromPlain({ name, message, ...rest }: PlainError): Error {
  if (name === "UsageError") return new UsageError(message);
  if (name === "HaltError") return new HaltError(message);
  return Object.assign(new Error(message), rest);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system or library error, such as `ENOENT`; empty if it has none. */
export function codeOf(error: unknown): string {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : "";
}

export const isSystemError = (error: unknown): boolean => error instanceof Error && "syscall" in error;

/** Whether a write failed because of the disk as a whole, so that every other row would fail too. */
export function isDiskFault(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|EROFS|EIO|SQLITE_(FULL|IOERR|READONLY|CANTOPEN))/.test(codeOf(error));
}

export function diskHalt(folder: string, error: unknown): HaltError {
  const full = /^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_(WRITE|SHMSIZE))/.test(codeOf(error));
  const cause = full
    ? "the disk is full, or its quota used up. Free some space"
    : "the disk refuses to write. Fix that";
  return new HaltError(`cannot write to ${folder} (${messageOf(error)}): ${cause}, then run the same command again`);
}

/** A fault of the whole disk becomes a halt. Any other error stays as it is. */
export const haltForDisk = (folder: string, error: unknown): unknown =>
  isDiskFault(error) ? diskHalt(folder, error) : error;
