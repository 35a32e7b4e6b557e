/**
 * Converts pictures in a child process, one at a time. A call to sharp cannot be interrupted, and holds up its process's
 * exit, so only a process of its own can be stopped. That starts with the first picture, and ends with its parent.
 */

import { type ChildProcess, fork } from "node:child_process";
import { messageOf } from "../../src/model/errors.js";
import { type Failed, failure } from "../../src/model/outcome.js";
import type { Converted, Job, OverLimits } from "./convert.js";

export interface TimedJob extends Job {
  /** In milliseconds, from when decoding starts. */
  timeout: number;
}

export interface Answer {
  result: Converted | OverLimits | Failed;
  /** sharp is still working on the picture. */
  isStuck: boolean;
}

/** The child keeps a picture's deadline itself. One that is silent for twice that and this long has not started, or hangs. */
const SILENCE = 30_000;

const PROGRAM = new URL("./child.js", import.meta.url);

export class Decoder {
  #child: ChildProcess | undefined;

  async convert(job: TimedJob): Promise<Answer["result"]> {
    try {
      const { result, isStuck } = await this.#ask(job);
      if (isStuck) this.kill();
      return result;
    } catch (error) {
      this.kill();
      return failure("worker_crashed", `the process that decodes the image has failed: ${messageOf(error)}`);
    }
  }

  kill(): void {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
  }

  async #ask(job: TimedJob): Promise<Answer> {
    if (!this.#child?.connected)
      this.#child = fork(PROGRAM, { execArgv: [], serialization: "advanced", stdio: "ignore" });
    const child = this.#child.removeAllListeners("message").removeAllListeners("exit").removeAllListeners("error");
    let timer: NodeJS.Timeout | undefined;
    return new Promise<Answer>((resolve, reject) => {
      timer = setTimeout(
        () => reject(new Error("it does not answer")),
        Math.min(2 * job.timeout + SILENCE, 2 ** 31 - 1),
      );
      child.on("message", resolve).on("error", reject);
      child.on("exit", (code, signal) => reject(new Error(`it ended with ${signal ?? `exit code ${code}`}`)));
      child.send(job);
    }).finally(() => clearTimeout(timer));
  }
}
