/** Runs the shell command of `--token-command`. A message has only what that says on standard error. */
import { spawn } from "node:child_process";
import { addAbortListener, once } from "node:events";
import { HaltError } from "../../model/errors.js";
import { showSeconds } from "../../runtime/units.js";

/** In characters: of a token, and of what the command says on standard error. */
const MOST = { token: 64 * 1024, complaint: 500 };

export async function runTokenCommand(command: string, timeout: number, closing: AbortSignal): Promise<string> {
  // In a group of its own, so that all of a pipeline can be ended.
  const hasGroup = process.platform !== "win32";
  const child = spawn(command, { shell: true, detached: hasGroup, stdio: ["ignore", "pipe", "pipe"] });
  let [printed, complaint] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text) => (printed = (printed + text).slice(0, MOST.token + 1)));
  child.stderr.setEncoding("utf8").on("data", (text) => (complaint = (complaint + text).slice(-MOST.complaint)));
  const halt = (cause: string): HaltError => {
    const said = complaint.trim().replace(/\s+/g, " ");
    return new HaltError(
      `the token command ${cause}${said && ` (${said})`}. Fix that, then run the same command again`,
    );
  };

  const ending = new AbortController();
  const timer = setTimeout(() => ending.abort(), timeout);
  const listener = addAbortListener(closing, () => ending.abort());
  try {
    const [code, signal] = await once(child, "close", { signal: ending.signal }).catch((error: Error) => {
      if (!ending.signal.aborted) throw halt(`cannot be started: ${error.name}`);
      kill(hasGroup ? -(child.pid as number) : (child.pid as number));
      throw halt(`has not ended within ${showSeconds(timeout / 1000)} (--timeout)`);
    });
    // The shell would quote what it could not run, and that may be a token that was given in place of a command.
    if (code === 126 || code === 127)
      throw new HaltError("the token command names a program that the shell cannot run");
    if (code !== 0) throw halt(`has failed with ${signal ?? `exit code ${code}`}`);
    const token = printed.trim().replace(/^Bearer +/i, "");
    if (!/^[!-~]+$/.test(token) || printed.length > MOST.token) throw halt("must print one token and nothing else");
    return token;
  } finally {
    clearTimeout(timer);
    listener[Symbol.dispose]();
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
  }
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended.
  }
}
