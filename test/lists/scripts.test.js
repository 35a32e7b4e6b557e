import assert from "node:assert/strict";
import { test } from "node:test";
import { hrefs, read } from "./read.js";

const [a, b] = ["https://a.test/a.fits", "ftp://b.test/b.fastq.gz"];
const script = (...lines) => read("get.sh", lines.join("\n"));
const named = async (...lines) => (await script(...lines)).map(({ href, name }) => [href, name]);

test("a command gives its URLs, whatever its options and quotes", async () => {
  for (const line of [
    `wget ${a}`,
    `wget -nc -nH --cut-dirs=5 -r -l0 -R 'index*' -erobots=off --tries 3 ${a} # the first`,
    `/usr/bin/wget -q --referer https://c.test/page -o log.txt "${a}" &`,
    `curl -C - -fsSLO --retry 3 -e https://c.test/ -x http://proxy.test:3128/ '${a}' || exit 1`,
    `curl.exe -X GET --url ${a}`,
    `mkdir -p data && nohup wget ${a} > /dev/null 2>&1`,
    `wget -c \\\r\n  --no-check-certificate \\ \r\n  ${a}`,
    "wget https://a.test/\\\na.fits \\",
  ])
    assert.deepEqual(await named(line), [[a, undefined]], line);
  assert.deepEqual(await hrefs("l.txt", `wget ${a} ${b};wget '${a}?x=$1&y=*' ${a}?x=1\\&y[]=2#z`), [
    a,
    b,
    `${a}?x=$1&y=*`,
    `${a}?x=1&y[]=2`,
  ]);
});

test("lines that download nothing are passed over, and bare URLs are rows", async () => {
  const lines = ["#!/bin/bash", `# wget ${b}`, "set -e", 'echo "see https://c.test/help"', "if true; then"];
  assert.deepEqual(await hrefs("l", [...lines, `  wget ${a}`, "fi", "fetch <<'END'", b, "END"].join("\n")), [a, b]);
});

test("a command's names and headers are obeyed, and its login gets one warning", async () => {
  assert.deepEqual(
    await named(
      `curl -L -o 'x y.fits' ${a} -O ${b}`,
      `curl ${a} --output-dir d -Lox`,
      `curl ${a} > z.fits 2> log`,
      `wget -P d ${a}`,
      `wget -qO- ${a} >w`,
      `wget -O all ${a} ${b}`,
    ),
    [
      [a, "x y.fits"],
      [b, undefined],
      [a, "d/x"],
      [a, "z.fits"],
      [a, "d/"],
      [a, "w"],
      [a, undefined],
      [b, undefined],
    ],
  );
  const rows = await script(`curl -u me:secret -H 'X-Key: 1' -H 'Connection: close' ${a}`, `curl -u me:secret ${b}`);
  assert.deepEqual(rows[0].headers, [["x-key", "1"]]);
  assert.deepEqual(rows.said.slice(1), [
    "get.sh, line 1: curl -u is ignored. Give logins with --netrc-file or --cookies",
  ]);
});

test("a line that needs a shell, or asks for more than a file, is invalid and shows no password", async () => {
  for (const [line, cause] of [
    ['wget --password=secret "$BASE/a.fits"', /only a shell/],
    ["wget https://a.test/$(date).fits", /only a shell/],
    ["wget https://a.test/`date`.fits", /only a shell/],
    ["wget https://a.test/{1..3}.fits", /only a shell/],
    [`wget "${a}`, /only a shell/],
    [`curl ${a} > $OUT`, /only a shell/],
    [`curl ${a} | tar x`, /only a shell/],
    ["for n in 1 2; do wget https://a.test/$n; done", /only a shell/],
    [`wget ${"$(".repeat(10_000)}`, /only a shell/],
    [`wget -${"q".repeat(200_000)} ${a}`, /longer than/],
    [`fetch ${a}`, /only a shell/],
    [`wget ${a}?x=1&y=2`, /in quotes/],
    [`curl -d password=secret ${a}`, /curl -d does something else/],
    [`curl -X POST ${a}`, /curl -X/],
    ["wget -i urls.txt", /wget -i/],
    ["wget -r https://a.test/data/", /wget -r/],
    ["curl -O 'https://a.test/[1-9].fits'", /pattern/],
    ["wget 'ftp://b.test/*.gz'", /pattern/],
  ]) {
    const rows = await script(`wget ${b}`, line);
    assert.deepEqual(
      rows.map(({ href, error }) => href ?? error),
      [b, "invalid_url"],
      line,
    );
    assert.match(rows[1].message, /^get.sh, line 2: /);
    assert.match(rows[1].message, cause);
    assert.doesNotMatch(JSON.stringify(rows), /secret/);
  }
  await assert.rejects(script("#!/bin/sh", 'wget "$1"'), /line 2: only a shell .* give a list of the URLs/);
});

test("a list that only mentions the programs is no script", async () => {
  assert.deepEqual(await hrefs("l.txt", `wget\t${a}\ncurl\t${b}\n`), [a, b]);
  assert.deepEqual(await hrefs("l.txt", `name,url\nwget 1.2,${a}\ncurl -- a tool,${b}\n`), [a, b]);
  assert.deepEqual(await hrefs("l.txt", `${a}\n${b}\nwget ${a}\n`), [a, b, "invalid_url"]);
});
