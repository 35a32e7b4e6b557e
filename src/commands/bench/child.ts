import { type ChildProcess, fork } from "node:child_process";
import { HaltError } from "../../model/errors.js";

/** The environment without proxies, so that nothing leaves the machine. */
export function directEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name)));
}

export function startChild(module: URL): ChildProcess {
  return fork(module, { env: directEnvironment(), execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
}

export function ask<Answer>(child: ChildProcess, question: object, signal?: AbortSignal): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const settle = (then: () => void): void => {
      child.off("message", answered).off("close", died).off("error", died);
      signal?.removeEventListener("abort", aborted);
      then();
    };
    const answered = (answer: unknown): void => settle(() => resolve(answer as Answer));
    const died = (): void => settle(() => reject(new HaltError("a process of the benchmark ended early")));
    const aborted = (): void => settle(() => reject(signal?.reason));
    if (signal?.aborted) return aborted();
    signal?.addEventListener("abort", aborted);
    child.on("message", answered).on("close", died).on("error", died).send(question);
  });
}

export async function endChild(child: ChildProcess): Promise<void> {
  if (child.exitCode !== null || child.signalCode !== null) return;
  await new Promise((resolve) => child.once("exit", resolve).kill("SIGKILL"));
}
