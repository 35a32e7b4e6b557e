// The folders that version 0.2 left when it was killed half-way, and the servers of each. As for format 1, they are
// reached through a proxy, so that no URL holds a port.
import { bodyOf, echo, file, noise, reply, silence } from "../support/answers.js";
import { plain } from "../support/pictures.js";
import { ranges } from "../support/ranges.js";

const PICTURE = await plain(60, 40).png().toBuffer();
const BIG = Buffer.concat(Array.from({ length: 160 }, (_, index) => Buffer.alloc(10_000, noise(index, 7))));

const numbered = (host, count, end) => Array.from({ length: count }, (_, n) => `http://${host}/${n}${end}`);
const picture = (_, response) => response.end(PICTURE);
const text = (lines) => file(Buffer.from(`${lines.join("\n")}\n`));

const TEXTS = [...numbered("a.test", 6, ".txt"), ...numbered("late.test", 3, ".txt")];

/**
 * `answer` serves every host. Until the web is healthy, `late.test` keeps silent, and so does whatever `fault` names.
 * `holds` says whether a row's stored bytes are right.
 */
export const FOLDERS = {
  images: {
    list: [
      "URL,TEXT,WIDTH,similarity",
      ...[...numbered("a.test", 10, ".png"), ...numbered("late.test", 3, ".png")].map(
        (url, n) => `${url},猫 ${n},60,0.${n + 1}`,
      ),
    ],
    words: ["--layout", "tar", "--shard-size", 4, "--caption-column", "TEXT", "--resize", "border", "--image-size", 16],
    answer: () => picture,
    holds: (bytes) => bytes.readUInt16BE(0) === 0xffd8,
  },
  split: {
    list: ["http://big.test/big.bin"],
    words: ["--layout", "flat", "--split", "256k"],
    answer: (healthy) => ranges(() => ({ bytes: BIG, etag: '"1"' }), healthy ? 0 : 250),
    holds: (bytes) => bytes.equals(BIG),
  },
  remote: {
    words: ["-i", "http://lists.test/part[1-2].txt", "--expand"],
    answer: (healthy) => (request, response) => {
      const lists = {
        "/part1.txt": text(TEXTS),
        "/part2.txt": healthy ? text(numbered("b.test", 2, ".txt")) : silence,
      };
      (lists[request.url] ?? echo)(request, response);
    },
    added: numbered("b.test", 2, ".txt"),
    holds: (bytes, url) => String(bytes) === bodyOf(url),
  },
  template: {
    list: [
      "SKU,Image",
      "A,http://a.test/a.png",
      "B,http://a.test/image.php?id=2",
      "C,http://a.test/picture",
      "A,http://a.test/other.png",
      "D,http://a.test/gone.png",
      "E,http://late.test/image.php?id=5",
      "F,http://late.test/picture",
    ],
    words: ["--name", "{SKU}.{ext}"],
    answer: () => (request, response) => (request.url === "/gone.png" ? reply(404) : picture)(request, response),
    holds: (bytes) => bytes.equals(PICTURE),
  },
  upload: {
    list: TEXTS,
    words: ["--upload", "s3://sets/released"],
    answer: () => echo,
    /** The store takes only these before the kill. */
    uploaded: /probe|\/[01]\.txt/,
    holds: (bytes, url) => String(bytes) === bodyOf(url),
  },
};

export async function startProxy(s, folder, healthy) {
  const answer = folder.answer(healthy);
  const proxy = await s.web.site("127.0.0.1", (request, response) => {
    const { host, pathname, search } = new URL(request.url);
    request.url = pathname + search;
    if (healthy || host !== "late.test") answer(request, response);
  });
  return { answer, requests: proxy.requests, env: { http_proxy: proxy.url(), no_proxy: "127.0.0.1" } };
}
