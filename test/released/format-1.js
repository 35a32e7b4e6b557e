// The list and the servers of the stored folders. They are reached through a proxy, so that no URL holds a port.
import { echo, file, reply, silence } from "../support/answers.js";

export const LAYOUTS = ["tree", "flat", "tar"];

export const BIG = Buffer.from(Array.from({ length: 30_000 }, (_, line) => `${line}\n`).join(""));
export const BIG_STORED = 100_000;

const CLASHING = ["/i.php?1", "/i.php?2", "/A.jpg", "/a.jpg", "/v", "/v/x", "/q?name='x'", "/up^down"];

const URLS = [
  ...CLASHING.map((path) => `http://a.test${path}`),
  "http://a.test/shared.txt",
  "http://a.test/shared.txt",
  "http://a.test/gone",
  "http://a.test/busy",
  "no URL",
  "http://big.test/big.txt",
  ...[0, 1, 2].map((name) => `http://paused.test/${name}.txt`),
  ...CLASHING.map((path) => `http://silent.test${path}`),
];

export const LIST = ["url,n,note", ...URLS.map((url, index) => `${url},${index},"猫, ${index}"`)];

export const argumentsFor = (layout) => ["--layout", layout, "--shard-size", 4, "--caption-column", "note", "-k", 1];

/** A proxy that answers for every host itself. Until it is `healthy`, most hosts leave their rows unfinished. */
export async function startProxy(s, healthy) {
  const faults = {
    "/busy": reply(500),
    "big.test": file(BIG, { stallAfter: BIG_STORED }),
    "paused.test": reply(429, { "retry-after": 8 }),
    "silent.test": silence,
  };
  const always = { "/gone": reply(404), "big.test": file(BIG) };
  const proxy = await s.web.site("127.0.0.1", (request, response) => {
    const { host, pathname, search } = new URL(request.url);
    const answers = healthy ? always : { ...always, ...faults };
    request.url = pathname + search;
    (answers[pathname] ?? answers[host] ?? echo)(request, response);
  });
  return { requests: proxy.requests, env: { http_proxy: proxy.url() } };
}
