// Answers with a folder's manifest or status, as the commands would print them.
import { setImmediate as nextTurn } from "node:timers/promises";
import { encodeManifest, status } from "../../dist/src/index.js";

const QUESTIONS = {
  async manifest(folder) {
    let text = "";
    for await (const piece of encodeManifest(folder)) text += piece;
    return text;
  },
  status: async (folder) => JSON.stringify(await status(folder)),
};

process.on("message", async ({ id, question, folder }) => {
  const answer = await QUESTIONS[question](folder).then(
    (text) => ({ text }),
    (error) => ({ error: error.message }),
  );
  // libsql lets go of a database only when its statements are collected.
  globalThis.gc();
  await nextTurn();
  process.send({ id, ...answer });
});
