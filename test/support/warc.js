// Reads WARC files with warcio, which is someone else's reader.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { base32 } from "rfc4648";
import { WARCParser } from "warcio";
import { filesOf } from "./archives.js";

const digestOf = (bytes) => `sha1:${base32.stringify(createHash("sha1").update(bytes).digest())}`;

/** Every record of the folder's files, with its digests checked. A response has its HTTP `head` as text. */
export async function warcRecords(folder) {
  const records = [];
  for (const path of filesOf(folder, ".warc.gz")) {
    const parser = new WARCParser(createReadStream(join(folder, path)), { parseHttp: false });
    for await (const record of parser) {
      const [{ warcType: type, warcTargetURI: url }, { offset }] = [record, parser];
      const block = Buffer.from(await record.readFully());
      const start = type === "response" ? block.indexOf("\r\n\r\n") + 4 : 0;
      const [head, payload] = [block.toString("latin1", 0, start), block.subarray(start)];
      const field = (name) => record.warcHeader(name);
      if (/response|resource/.test(type))
        assert.deepEqual(
          [field("WARC-Block-Digest"), field("WARC-Payload-Digest")],
          [digestOf(block), digestOf(payload)],
        );
      records.push({ path, offset, type, url, head, payload, field });
    }
  }
  return records;
}
