/** What a whole body passes on its way to the store, in order. A step either ends the request, or lets the file go on. */
import { storedType } from "../../src/model/images.js";
import { again, type Failed, failure, type Outcome } from "../../src/model/outcome.js";
import { withExtension } from "../../src/naming/names.js";
import { lacksExtension, withRow, withType } from "../../src/naming/template.js";
import type { WorkerSettings } from "../../src/pool/messages.js";
import { Body } from "../../src/store/body.js";
import { sniff } from "../../src/store/sniff.js";
import type { Store } from "../../src/store/store.js";
import type { TempFiles } from "../../src/store/temp-files.js";
import type { Handler } from "../handler.js";
import { columnsOf, type Resizer } from "../images/resizer.js";
import type { Head } from "../transports/transport.js";
import { suggestedName } from "./disposition.js";
import type { ReaderOwner } from "./reader.js";
import { extensionsOf, wrongType } from "./types.js";
import { unpackBody } from "./unpack.js";

export interface FileTools {
  settings: WorkerSettings;
  temp: TempFiles;
  store: Store;
  resizer: Resizer | undefined;
  handler: Handler | undefined;
}

export interface ReceivedFile {
  readonly owner: ReaderOwner;
  readonly head: Head;
  /** A part of it came from an earlier attempt. */
  readonly resumed: boolean;
  body: Body;
  /** The body is the fetch's partial file. */
  kept: boolean;
  /** What the steps add to its row: columns as JSON, and a better name. */
  meta?: string | undefined;
  name?: string | undefined;
}

interface Step {
  name: string;
  isNeeded?(file: ReceivedFile, tools: FileTools): unknown;
  run(file: ReceivedFile, tools: FileTools): Promise<Outcome | undefined> | undefined;
  /** It waits among other files, so it gets no deadline here. Resizing and the handler time their own work. */
  waitsForTurn?: true;
}

const STEPS: Step[] = [
  { name: "unpacking", isNeeded: ({ head }) => head.codings.length > 0, run: unpack },
  { name: "checking the type", run: checkType },
  { name: "hashing", isNeeded: ({ owner }) => owner.request.options.checksum, run: checkSum },
  {
    name: "ending the resume",
    isNeeded: ({ kept, owner }) => kept || owner.request.options.resume,
    run: forgetPartial,
  },
  { name: "resizing", isNeeded: (_, { resizer }) => resizer, run: resize, waitsForTurn: true },
  { name: "the handler", isNeeded: (_, { handler }) => handler, run: handle, waitsForTurn: true },
  { name: "naming", run: name },
  { name: "storing", run: store, waitsForTurn: true },
];

/** Gives nothing if the request has ended some other way. */
export async function runSteps(file: ReceivedFile, tools: FileTools): Promise<Outcome | undefined> {
  for (const step of STEPS) {
    if (step.isNeeded && !step.isNeeded(file, tools)) continue;
    if (!file.owner.mayGoOn()) break;
    file.owner.beginStep(step.waitsForTurn ? undefined : step.name);
    const running = step.run(file, tools);
    const outcome = running && (await running);
    if (outcome) return outcome;
  }
  // The request ended while a step was making a new body, which its reader has not seen.
  if (!file.kept) file.body.discard();
  return undefined;
}

const dispositionOf = ({ head }: ReceivedFile): string | undefined => head.fields?.get("content-disposition")?.[0];

function replaceBody(file: ReceivedFile, body: Body): void {
  if (body === file.body) return;
  file.body.discard();
  file.body = body;
}

async function unpack(file: ReceivedFile, { temp, settings }: FileTools): Promise<Failed | undefined> {
  const { url, options } = file.owner.request;
  const { codings } = file.head;
  const extensions = extensionsOf([options.source, url], [options.name, suggestedName(dispositionOf(file))]);
  const unpacked = await unpackBody(file.body, temp, {
    codings,
    checksum: options.checksum,
    isPackedFile: extensions.some((extension) => /^(t|sv)?gz$/.test(extension)),
    maxSize: settings.maxSize ?? Infinity,
    mayGoOn: () => file.owner.mayGoOn(),
  });
  if (!(unpacked instanceof Body)) return unpacked;
  replaceBody(file, unpacked);
  return undefined;
}

export function checkType({ owner, head, body }: ReceivedFile, { settings }: FileTools): Promise<Failed | undefined> {
  return wrongType(owner.request, body, head.reply.contentType, settings.acceptType);
}

async function checkSum({ owner, body, resumed }: ReceivedFile): Promise<Outcome | undefined> {
  const { algorithm, hex } = owner.request.options.checksum ?? {};
  const { checksum } = await body.sums();
  if (checksum === hex) return undefined;
  if (resumed) return again("afresh");
  return failure("checksum_mismatch", `the file's ${algorithm} is ${checksum}, and the list says ${hex}`);
}

/** The next steps may change the file, so no later attempt may go on from it. */
function forgetPartial(file: ReceivedFile, { temp }: FileTools): undefined {
  temp.removePartial(file.owner.request.fetch, file.body.file);
  file.kept = false;
}

async function resize(file: ReceivedFile, { resizer, temp }: FileTools): Promise<Failed | undefined> {
  const { request } = file.owner;
  const { sha256 } = await file.body.sums();
  const picture = await (resizer as Resizer).resize(request, file.body);
  if ("error" in picture) return picture;
  replaceBody(file, new Body(temp, { expected: picture.bytes.length }));
  file.body.write(picture.bytes);
  file.meta = columnsOf(picture, sha256, request);
  return undefined;
}

async function handle(file: ReceivedFile, { handler, settings }: FileTools): Promise<Failed | undefined> {
  const { reply } = file.head;
  const seen = { ...reply, contentType: storedType(reply.contentType, settings.images) };
  const handled = await (handler as Handler).run(file.owner.request, file.body, seen, file.meta);
  if ("error" in handled) return handled;
  file.meta = handled.meta;
  return undefined;
}

/** The row's own name with the extension that the first bytes tell, or else the name that the server suggests. */
async function name(file: ReceivedFile, { settings }: FileTools): Promise<undefined> {
  const { fetch, options } = file.owner.request;
  const { contentDisposition, images } = settings;
  if (options.name === undefined) {
    const suggested = contentDisposition ? suggestedName(dispositionOf(file)) : undefined;
    file.name = suggested && images ? withExtension(suggested, images.imageFormat) : suggested;
  } else if (options.blanks && lacksExtension(options.name) && !images) {
    const type = await sniff(file.body.head());
    file.name = type && withType(withRow(options.name, fetch), type.ext);
  }
}

async function store(file: ReceivedFile, tools: FileTools): Promise<Outcome | undefined> {
  const { owner, body } = file;
  return tools.store.put({
    request: owner.request,
    reply: file.head.reply,
    fields: file.head.fields,
    storedType: storedType(file.head.reply.contentType, tools.settings.images),
    body,
    sha256: (await body.sums()).sha256,
    meta: file.meta,
    suggestedName: file.name,
    extension: async () => (await sniff(body.head()))?.ext,
    mayGoOn: () => owner.mayGoOn(),
  });
}
