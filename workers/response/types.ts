/** Whether a body is of a type that is wanted. */
import { extname } from "node:path";
import { extensionOf } from "../../src/model/urls.js";
import { markupOf, sniff } from "./sniff.js";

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

const declaredType = (contentType = ""): string => (contentType.split(";")[0] as string).trim().toLowerCase();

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
  return isBinary && markupOf(head) !== "";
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
