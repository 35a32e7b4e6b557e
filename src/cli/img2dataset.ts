/** What to say to someone who gives one of img2dataset's flags. */

const OURS: Record<string, string> = {
  url_list: "name the list by itself, as in: politeget LIST -o DIR",
  output_folder: "use -o",
  output_format:
    "use --layout tar for webdataset, --layout tree or flat for files, or repack --format parquet afterwards",
  input_format: "the format is detected; --format overrides that",
  url_col: "use --url-column",
  caption_col: "use --caption-column",
  bbox_col: "use --blur-column",
  save_additional_columns: "every column is kept, so leave it out",
  image_size: "use --image-size, with --resize",
  resize_mode: "use --resize",
  resize_only_if_bigger: "use --only-if-bigger",
  encode_format: "use --image-format",
  encode_quality: "use --image-quality",
  min_image_size: "use --min-image-size",
  max_image_area: "use --max-image-area",
  max_aspect_ratio: "use --max-aspect-ratio",
  disable_all_reencoding: "leave out --resize, and the files stay as they come",
  skip_reencode: "leave out --resize, and the files stay as they come",
  upscale_interpolation: "--resize has one method, so leave it out",
  downscale_interpolation: "--resize has one method, so leave it out",
  number_sample_per_shard: "use --shard-size",
  oom_shard_count: "use --shard-digits",
  processes_count: "use --threads; by default every core is used",
  thread_count: "use --lanes",
  subjob_size: "use --redis and politeget join for several machines",
  distributor: "use --redis and politeget join for several machines",
  compute_hash: "every result has its sha256, so leave it out",
  verify_hash: "use --checksum-column",
  extract_exif: "use --handler without --resize to read EXIF",
  incremental_mode: "the same command goes on where it stopped, so leave it out",
  max_shard_retry: "use --retries",
  user_agent_token: "use --user-agent",
  disallowed_header_directives: "use --opt-outs, or --robots for X-Robots-Tag only",
  ignore_ssl_certificate: "use --insecure",
  enable_wandb: "use --metrics-file, or politeget report",
  wandb_project: "use --metrics-file, or politeget report",
};

export function adviceFor(flag: string): string | undefined {
  const name = flag.replaceAll("-", "_");
  return Object.hasOwn(OURS, name) ? `--${flag} is img2dataset's: ${OURS[name]}` : undefined;
}
