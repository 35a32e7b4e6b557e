/** What kind of file a body is, and whether it is wanted. */
import { extname } from "node:path";
import { extensionOf } from "../../src/model/urls.js";
import { HEAD_BYTES } from "../../src/store/body.js";

/** Extensions that never name a web page. */
const BINARY = new Set(
  `jpg jpeg jpe jfif png gif webp avif heic heif jxl jp2 bmp tif tiff ico psd raw cr2 nef dng exr
  mp3 m4a aac wav flac ogg oga opus wma mp4 m4v mov avi mkv webm mpg mpeg wmv flv
  zip gz tgz bz2 tbz2 xz txz zst lz4 lzma z tar rar 7z iso img dmg bin exe msi deb rpm apk jar whl wasm
  pdf epub mobi djvu doc docx xls xlsx ppt pptx odt ods odp woff woff2 ttf otf
  parquet avro orc arrow feather npy npz pt pth ckpt safetensors gguf onnx tfrecord pkl sqlite mat rds rdata
  nc nc4 cdf hdf hdf4 hdf5 h4 h5 he2 he4 he5 grb grb2 grib grib2 bufr fits fit fz las laz shp gpkg pbf kmz
  bam bai cram bcf sra bigwig bw nii dcm warc`.split(/\s+/),
);

const PAGE =
  /^(<\?xml[^>]*>\s*)?(<!--(?:(?!-->)[\s\S])*-->\s*){0,8}<(!doctype\s+html|html|head|body|script|title|meta)[\s>]/i;

/** Most samples are these, and the library takes longer to tell them than the rest of a sample takes. */
const USUAL = [
  { start: [0xff, 0xd8, 0xff, 0xe0], ext: "jpg", mime: "image/jpeg" },
  { start: [0xff, 0xd8, 0xff, 0xe1], ext: "jpg", mime: "image/jpeg" },
  { start: [0xff, 0xd8, 0xff, 0xdb], ext: "jpg", mime: "image/jpeg" },
];

let fileType: Promise<typeof import("file-type/core")> | undefined;

const textOf = (head: Buffer): string => head.toString("latin1", 0, 1024).replace(/^(\xef\xbb\xbf)?\s*/, "");

const declaredType = (contentType = ""): string => (contentType.split(";")[0] as string).trim().toLowerCase();

/** What the first bytes tell, if they do. */
export async function sniff(head: Buffer): Promise<{ ext: string; mime: string } | undefined> {
  const usual = USUAL.find(({ start }) => start.every((byte, index) => head[index] === byte));
  if (usual) return usual;
  const text = textOf(head);
  if (PAGE.test(text)) return { ext: "html", mime: "text/html" };
  if (text.startsWith("<") && /<svg[\s>]/.test(text)) return { ext: "svg", mime: "image/svg+xml" };
  fileType ??= import("file-type/core");
  const { fileTypeFromBuffer } = await fileType;
  // A container whose index lies beyond the first bytes makes the library throw.
  return fileTypeFromBuffer(head.subarray(0, HEAD_BYTES)).catch(() => undefined);
}

/** The extensions of a file's URLs and of its names. */
export function extensionsOf(urls: (string | undefined)[], names: (string | undefined)[]): string[] {
  return [
    ...urls.map((url) => extensionOf(url ?? "")),
    ...names.map((name = "") => extname(name.trim()).slice(1).toLowerCase()),
  ];
}

/** Whether a body that is declared as HTML is a login or error page that came in place of the file. */
export function isStrayPage(head: Buffer, extensions: string[]): boolean {
  const isBinary = extensions.some((extension) => BINARY.has(extension));
  return isBinary && textOf(head).startsWith("<");
}

/** The body's type, if it is not among the accepted ones. */
export async function unacceptedType(
  head: Buffer,
  contentType: string | undefined,
  accepted: string[],
): Promise<string> {
  const declared = declaredType(contentType);
  const sniffed = (await sniff(head))?.mime;
  // That it is XML does not tell which kind.
  const type = !sniffed || (sniffed === "application/xml" && declared.endsWith("xml")) ? declared : sniffed;
  const [group, name] = type.split("/");
  const fits = accepted.some((pattern) => {
    const [wantedGroup, wantedName] = pattern.split("/");
    return (wantedGroup === "*" || wantedGroup === group) && (wantedName === "*" || wantedName === name);
  });
  return fits ? "" : type || "of no known type";
}
