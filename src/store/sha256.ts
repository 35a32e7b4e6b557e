import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";

export async function sha256Of(chunks: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

export const sha256OfFile = (path: string): Promise<string> =>
  sha256Of(createReadStream(path, { highWaterMark: 1 << 20 }));
