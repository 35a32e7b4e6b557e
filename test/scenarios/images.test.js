import assert from "node:assert/strict";
import { test } from "node:test";
import sharp from "sharp";
import { reply, routes, sha256 } from "../support/answers.js";
import { statsSums, table } from "../support/archives.js";
import { plain, stripes } from "../support/pictures.js";
import { errorsOf, scene } from "../support/scene.js";

const PNG = await plain(400, 200).png().toBuffer();

test("a picture is resized before the handler sees it, and its name and row say what is stored", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(200, { "content-type": "image/png" }, PNG));
  const handler = s.write(
    "h.mjs",
    "export default ({ contentType, meta }) => ({ meta: { saw: [contentType, meta.width] } });",
  );
  const { rows } = await s.get(
    ["/p.png", "/p.JPEG", "/v1.2"].map((path) => site.url(path)),
    ["--resize", "keep-ratio", "--image-size", 50, "--image-format", "webp", "--handler", handler],
  );
  assert.match(rows.map(({ path }) => path).join(), /^a.test\/p.webp,a.test\/p-\w{8}.webp,a.test\/v1.2.webp$/);
  const { format, width } = await sharp(s.stored(rows[0])).metadata();
  assert.deepEqual([format, width, rows[0].sha256], ["webp", 100, sha256(s.stored(rows[0]))]);
  const original = { original_width: 400, original_height: 200, original_sha256: sha256(PNG) };
  assert.deepEqual(rows[0].meta, { width: 100, height: 50, ...original, saw: ["image/webp", 100] });
});

test("bad pictures and boxes cost their row, and are counted in the stats", async (t) => {
  const s = await scene(t);
  const answers = {
    "/dot": reply(200, {}, await plain(1, 1).png().toBuffer()),
    "/empty": reply(200),
    "/gone": reply(404),
    "/private": reply(200, { "x-robots-tag": "noindex" }, PNG),
    "/robots.txt": reply(404),
  };
  const site = await s.web.site("a.test", routes(answers, reply(200, {}, PNG)));
  const lines = ["/good", "/dot", "/empty", "/gone", "/private", "/box"].map((path) =>
    JSON.stringify({ url: site.url(path), faces: path === "/box" ? [[10, 10, 90, 90]] : [[0, 0, 0.5, 0.5]] }),
  );
  const options = [
    "--layout",
    "tar",
    "--resize",
    "border",
    "--min-image-size",
    2,
    "--blur-column",
    "faces",
    "--robots",
  ];
  const { rows } = await s.get(s.write("l.jsonl", lines), options);
  assert.deepEqual(errorsOf(rows), [null, "image_filtered", "bad_image", "http_status", "robots", "invalid_box"]);
  assert.equal(rows.map(({ status }) => status).join(), "ok,skipped,failed,failed,skipped,invalid");
  assert.deepEqual(statsSums(s.out), [6, 1, 3, 2]);
  const [{ member, width, faces }] = await table(s.out);
  assert.deepEqual([member, width, faces], ["000000000.jpg", 256n, [[0, 0, 0.5, 0.5]]]);
});

test("rows of one URL with other boxes get files of their own", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(200, {}, await stripes(40, 40).png().toBuffer()));
  const list = s.write("l.csv", ["url,faces,width", `${site.url("/p")},,7`, `${site.url("/p")},"[[0,0,1,1]]",8`]);
  const { rows } = await s.get(list, ["--resize", "no", "--blur-column", "faces"]);
  const spreads = await Promise.all(rows.map(async (row) => (await sharp(s.stored(row)).stats()).channels[0].stdev));
  assert.ok(spreads[0] > 100 && spreads[1] < 30, `${spreads}`);
  assert.deepEqual([rows[1].meta.width, rows[1].meta.list_width], [40, "8"]);
});

test("more pictures than may wait for a thread all arrive, among rows that bring none", async (t) => {
  const s = await scene(t);
  const answer = (request, response) => reply(request.url.endsWith("3") ? 404 : 200, {}, PNG)(request, response);
  const sites = await Promise.all(Array.from({ length: 15 }, (_, n) => s.web.site(`h${n}.test`, answer)));
  const list = sites.flatMap((site) => Array.from({ length: 10 }, (_, n) => site.url(`/${n}`)));
  await s.get(list, ["--resize", "border", "--image-size", 32, "--threads", 1]);
  assert.deepEqual([(await s.status()).ok, s.web.requests.length], [135, 150]);
});

test("a folder keeps its image options, and options that cannot work are named", async (t) => {
  const s = await scene(t);
  const site = await s.web.site("a.test", reply(200, {}, PNG));
  const refusal = async (...options) => {
    const { code, stderr } = await s.get([site.url("/1")], options);
    assert.equal(code, 2);
    return stderr;
  };
  assert.match(await refusal("--image-size", 64), /--image-size needs --resize/);
  assert.match(await refusal("--image_size", 64), /img2dataset's: use --image-size/);
  assert.match(await refusal("--url_list", "x"), /name the list/);
  await s.get([site.url("/1")], ["--resize", "center_crop", "--image-size", 64]);
  assert.match(await refusal("--image-size", 65), /was made with --image-size 64/);
  assert.match(await refusal("--only-if-bigger"), /was made without --only-if-bigger/);
  const { rows } = await s.get([site.url("/2")]);
  assert.deepEqual([rows[1].meta.width, rows[1].meta.height], [64, 64]);
});
