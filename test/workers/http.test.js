// The HTTP transport by itself: no thread, no deadline and no file.
import assert from "node:assert/strict";
import { test } from "node:test";
import { newRequest } from "../../dist/src/model/request.js";
import { HttpTransport } from "../../dist/workers/transports/http/http.js";
import { file, redirect, reply, routes } from "../support/answers.js";
import { scene } from "../support/scene.js";

test("it gives a head and bytes, or an outcome, over one connection to the pinned address", async (t) => {
  const s = await scene(t);
  const answers = {
    "/f": file(Buffer.from("0123456789"), { headers: { etag: '"1"' } }),
    "/gone": reply(404, {}, "no"),
    "/moved": redirect("/f"),
  };
  const site = await s.web.site("a.test", routes(answers));
  const requestFor = (path) => ({ ...newRequest(1, { kind: "file", id: 1 }, site.url(path)), address: site.ip });
  const transport = new HttpTransport(requestFor("/f"), "test");
  t.after(() => transport.close());
  const send = (path, partial) =>
    new Promise((resolve, crash) => {
      const got = { text: "" };
      const head = ({ total, resumes, validator }) => Object.assign(got, { total, resumes, validator });
      const data = (chunk) => Object.assign(got, { text: got.text + chunk });
      const receiver = {
        mayGoOn: () => true,
        written() {},
        head,
        data,
        complete: () => resolve(got),
        abort: resolve,
        crash,
      };
      transport.send(requestFor(path), partial, receiver);
    });

  assert.deepEqual(await send("/f"), { text: "0123456789", total: 10, resumes: false, validator: '"1"' });
  const partial = { bytes: 6, total: 10, validator: '"1"' };
  assert.deepEqual(await send("/f", partial), { text: "6789", total: 10, resumes: true, validator: '"1"' });
  assert.deepEqual([(await send("/gone")).error, (await send("/moved")).location], ["http_status", "/f"]);
  assert.deepEqual([site.connections, transport.reusable, s.web.dns.queries], [1, true, []]);
});
