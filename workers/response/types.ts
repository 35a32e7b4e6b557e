/** Whether a body is of a type that is wanted. */
import { extname } from "node:path";
import { type Failed, failure } from "../../src/model/outcome.js";
import type { Request } from "../../src/model/request.js";
import { extensionOf } from "../../src/model/urls.js";
import type { Body } from "../../src/store/body.js";
import { markupOf, sniff } from "../../src/store/sniff.js";

/** Extensions that never name a web page. */
const DATA = new Set(
  `jpg jpeg jpe jfif png gif webp avif heic heif jxl jp2 bmp tif tiff ico psd raw cr2 nef dng exr
  mp3 m4a aac wav flac ogg oga opus wma mp4 m4v mov avi mkv webm mpg mpeg wmv flv
  zip gz tgz bz2 tbz2 xz txz zst lz4 lzma z tar rar 7z iso img dmg bin exe msi deb rpm apk jar whl wasm
  pdf epub mobi djvu doc docx xls xlsx ppt pptx odt ods odp woff woff2 ttf otf
  parquet avro orc arrow feather npy npz pt pth ckpt safetensors gguf onnx tfrecord pkl sqlite mat rds rdata
  nc nc4 cdf hdf hdf4 hdf5 h4 h5 he2 he4 he5 grb grb2 grib grib2 bufr fits fit fz las laz shp gpkg pbf kmz
  bam bai cram bcf sra bigwig bw nii dcm warc
  csv tsv json jsonl ndjson geojson arff fastq fq fasta fa fna faa sam vcf gff gff3 gtf bed pdb cif sdf`.split(/\s+/),
);

const declaredType = (contentType = ""): string => (contentType.split(";")[0] as string).trim().toLowerCase();

/** The extensions of a file's URLs and of its names. */
export function extensionsOf(urls: (string | undefined)[], names: (string | undefined)[]): string[] {
  return [
    ...urls.map((url) => extensionOf(url ?? "")),
    ...names.map((name = "") => extname(name.trim()).slice(1).toLowerCase()),
  ];
}

/** Git LFS leaves a few lines of text in place of a large file. Its specification keeps them under 1024 bytes. */
const LFS_POINTER = { start: /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n/, bytes: 1024 };

export async function wrongType(
  { url, options }: Request,
  body: Body,
  contentType: string | undefined,
  accepted: string[],
): Promise<Failed | undefined> {
  const refusal = (message: string): Failed => failure("wrong_type", message);
  if (body.size < LFS_POINTER.bytes && LFS_POINTER.start.test(body.head().toString("latin1"))) {
    if (isAccepted("text/plain", accepted)) return undefined;
    return refusal("a Git LFS pointer came in place of the file: use the address that downloads the file itself");
  }
  if (accepted.length > 0) {
    // The body's memory may be given back while the library reads.
    const type = await typeOf(Buffer.from(body.head()), contentType);
    if (isAccepted(type, accepted)) return undefined;
    return refusal(`the file is ${type || "of no known type"}, which --accept-type does not allow`);
  }
  const isPage = /html/i.test(contentType ?? "") && markupOf(body.head()) !== "";
  if (isPage && extensionsOf([options.source ?? url], [options.name]).some((extension) => DATA.has(extension)))
    return refusal("a web page came in place of the file: probably a login, share or error page");
  return undefined;
}

async function typeOf(head: Buffer, contentType: string | undefined): Promise<string> {
  const declared = declaredType(contentType);
  const sniffed = (await sniff(head))?.mime;
  // That it is XML does not tell which kind.
  return !sniffed || (sniffed === "application/xml" && declared.endsWith("xml")) ? declared : sniffed;
}

function isAccepted(type: string, accepted: string[]): boolean {
  const [group, name] = type.split("/");
  return accepted.some((pattern) => {
    const [wantedGroup, wantedName] = pattern.split("/");
    return (wantedGroup === "*" || wantedGroup === group) && (wantedName === "*" || wantedName === name);
  });
}
