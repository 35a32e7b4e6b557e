// One process reads the folders of a whole test file, since starting the program for each costs more than most downloads.
// It is not the test's own, whose servers must keep time, and where reading a database's file would drop SQLite's locks.
import { fork } from "node:child_process";

const waiting = new Map();
let reader;
let asked = 0;

function start() {
  const child = fork(new URL("reader-process.js", import.meta.url), {
    execArgv: ["--expose-gc"],
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  child.on("message", ({ id, text, error }) => {
    const { resolve, reject } = waiting.get(id);
    waiting.delete(id);
    if (waiting.size === 0) child.channel.unref();
    if (error === undefined) resolve(text);
    else reject(new Error(error));
  });
  child.on("disconnect", () => {
    for (const { reject } of waiting.values()) reject(new Error("the reader of folders has ended"));
  });
  child.unref();
  return child;
}

/** `question` is "manifest" or "status". Gives the text of JSON. */
export function readFolder(question, folder) {
  reader ??= start();
  reader.channel.ref();
  reader.send({ id: ++asked, question, folder });
  return new Promise((resolve, reject) => waiting.set(asked, { resolve, reject }));
}
