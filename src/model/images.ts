/** What `--resize` makes of a picture. */

export const RESIZE_MODES = ["border", "keep_ratio", "keep_ratio_largest", "center_crop", "no"] as const;

export const IMAGE_FORMATS = { jpg: "image/jpeg", png: "image/png", webp: "image/webp" } as const;

/** Under the names of their options. */
export interface ImageSettings {
  resize: (typeof RESIZE_MODES)[number];
  imageSize: number;
  onlyIfBigger: boolean;
  imageFormat: keyof typeof IMAGE_FORMATS;
  imageQuality: number;
  minImageSize: number | undefined;
  maxImageArea: number | undefined;
  maxAspectRatio: number | undefined;
  blurColumn: string | undefined;
}

/** From 0 to 1, in the pixels as they are stored, before any EXIF rotation. */
export type Box = [left: number, top: number, right: number, bottom: number];

/** The type of the file that is stored for a download of the type `sent`. */
export const storedType = (sent: string | undefined, images: ImageSettings | undefined): string | undefined =>
  images ? IMAGE_FORMATS[images.imageFormat] : sent;
