/** The part of the report that shows an image set: samples, and the pictures that repeat most. */

import type { Database } from "../../frontier/db/database.js";
import { type StoredSample, samplesOf } from "../../frontier/queries/repack.js";
import { mostRepeated, spreadRows } from "../../frontier/queries/report.js";
import { missingPackage } from "../../runtime/optional.js";
import { plural } from "../../runtime/units.js";
import { sniff } from "../../store/sniff.js";
import { isPictureType, mayBePicture, StoredSamples } from "../../tasks/samples.js";
import { html, type Markup } from "./markup.js";

/** With a thumbnail's bound, these keep the page under 2 MB. */
const SHOWN = { samples: 36, repeats: 12, caption: 140 };
const THUMBNAIL = { side: 200, quality: 60, mostBytes: 24_000 };

/** Pages and empty files repeat too, so this many times more repeats are looked at than are shown. */
const CANDIDATES = 5;

/** A picture beyond these is not shown. */
const READ = { bytes: 32 << 20, pixels: 100e6, seconds: 5 };

interface Shown extends StoredSample {
  thumbnail: string;
}

export async function pictures(db: Database, output: string, signal: AbortSignal | undefined): Promise<Markup> {
  const stored = new StoredSamples(db, output, signal);
  const repeats = mostRepeated(db, CANDIDATES * SHOWN.repeats);
  const [samples, repeated] = [
    await thumbnails(stored, spreadRows(db, SHOWN.samples)),
    await thumbnails(
      stored,
      repeats.map(({ row }) => row),
    ),
  ];
  const repeatOf = ({ result }: Shown): Markup => {
    const { urls = 0, hosts = 0 } = repeats.find(({ row }) => row === result.row) ?? {};
    const where = hosts > 1 ? plural(hosts, "host") : (URL.parse(result.final_url ?? "")?.hostname ?? "");
    return html`<b>${plural(urls, "URL")}</b> on ${where}<br><code>${result.sha256?.slice(0, 16) ?? ""}</code>`;
  };
  const captionOf = ({ result, caption = "" }: Shown): Markup =>
    html`<b>Row ${result.row}</b> ${caption.slice(0, SHOWN.caption).toWellFormed()}${caption.length > SHOWN.caption ? "…" : ""}`;
  return html`<h2>Samples</h2>${gallery(samples, captionOf)}
<h2>Pictures that repeat most</h2><p>These are often a host's notice that a picture was removed. To leave one out, repack with
<code>--where "sha256 NOT LIKE 'START%'"</code>, where START is the start of its hash, as shown.</p>${gallery(repeated.slice(0, SHOWN.repeats), repeatOf)}`;
}

function gallery(shown: Shown[], describe: (picture: Shown) => Markup): Markup {
  const figureOf = (picture: Shown): Markup =>
    html`<figure><img alt="" src="data:image/webp;base64,${picture.thumbnail}"><figcaption>${describe(picture)}</figcaption></figure>`;
  return shown.length > 0 ? html`<div class="gallery">${shown.map(figureOf)}</div>` : html`<p>None.</p>`;
}

/** Of those rows whose files are pictures that can be read. */
async function thumbnails(stored: StoredSamples, rows: number[]): Promise<Shown[]> {
  const { default: sharp } = await import("sharp").catch((error: unknown) => {
    throw missingPackage("--images", "sharp", error);
  });
  const wanted = [...samplesOf(stored.db, rows)].filter(
    ({ result }) => mayBePicture(result) && (result.bytes as number) <= READ.bytes,
  );
  const shown: Shown[] = [];
  await stored.read(
    wanted.map(({ result }) => result.row),
    async (sample, chunks) => {
      stored.signal?.throwIfAborted();
      const copies: Buffer[] = [];
      for await (const chunk of chunks ?? []) copies.push(Buffer.from(chunk));
      const bytes = Buffer.concat(copies);
      if (!isPictureType((await sniff(bytes))?.ext ?? "")) return;
      const thumbnail = await sharp(bytes, { failOn: "none", limitInputPixels: READ.pixels })
        .timeout({ seconds: READ.seconds })
        .rotate()
        .resize(THUMBNAIL.side, THUMBNAIL.side, { fit: "inside", withoutEnlargement: true })
        .flatten({ background: "white" })
        .webp({ quality: THUMBNAIL.quality })
        .toBuffer()
        .catch(() => undefined);
      if (thumbnail && thumbnail.length <= THUMBNAIL.mostBytes)
        shown.push({ ...sample, thumbnail: thumbnail.toString("base64") });
    },
  );
  return shown;
}
