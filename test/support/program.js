// Runs the built program as a user would, cut off from the machine's proxies, logins and resolver.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));

/** Far longer than any test needs, so that only a hang reaches it, even on a loaded machine. */
const PATIENCE = 120_000;

/** Waits until `condition` gives something true, and returns that. */
export async function until(condition, what = String(condition)) {
  for (const deadline = performance.now() + PATIENCE / 2; performance.now() < deadline; await sleep(5)) {
    const value = await condition();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export function jsonLines(text) {
  const lines = text.split("\n").filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}

/**
 * Starts a command in the folder `home`. `stdout` and `stderr` grow as it runs; `ended` gives them with `code` and
 * `signal`. Standard input is closed after `input`, or left open as `stdin` if that is null.
 */
export function launch([command, ...args], { home, env = {}, input = "", timeout = PATIENCE }) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/_proxy$|^NODE_(TEST|EXTRA|TLS)|^NETRC$|^AWS_/i.test(name),
  );
  const child = spawn(command, args.map(String), {
    cwd: home,
    env: { ...Object.fromEntries(inherited), HOME: home, USERPROFILE: home, AWS_EC2_METADATA_DISABLED: "true", ...env },
    timeout,
    killSignal: "SIGKILL",
  });
  const running = {
    pid: child.pid,
    stdin: child.stdin,
    stdout: "",
    stderr: "",
    done: false,
    ended: new Promise((resolve, reject) => {
      child.on("error", reject).on("close", (code, signal) => {
        running.done = true;
        resolve({ code, signal, stdout: running.stdout, stderr: running.stderr });
      });
    }),
    kill(signal = "SIGKILL") {
      child.kill(signal);
      return running.ended;
    },
    /** Like `until`, but fails at once, with what the command said, if it ends first. */
    until: (condition) =>
      until(async () => {
        const { done } = running;
        const value = await condition();
        if (!value && done) throw new Error(`the command ended before ${condition}:\n${running.stderr}`);
        return value;
      }, String(condition)),
  };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      running[name] += text;
    });
  }
  // A command may end without reading its input.
  child.stdin.on("error", () => {});
  if (input !== null) child.stdin.end(input);
  return running;
}
