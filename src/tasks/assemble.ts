/** The task that makes a finished archive, with its Parquet and stats files, of samples that a holder has. */
import type { AssembleTasks } from "../cluster/holdings.js";
import type { Details } from "../model/result.js";
import { finalPaths, unfinishedPath } from "../store/archives/archive.js";
import { writeSidecars } from "../store/archives/describe.js";
import { formatOf } from "../store/archives/format.js";
import { sampleResult } from "../store/archives/sample.js";
import { widenBy } from "../store/archives/sidecars.js";
import { copySamples, endArchive } from "../store/archives/writing.js";

export const assemble: AssembleTasks["assemble"] = async (output, name, held) => {
  const samples = held.map(({ request, outcome: { bytes, details, sample } }) => ({
    result: sampleResult(request, bytes, JSON.parse(details) as Details),
    caption: request.options.caption,
    position: (sample?.position as number) + formatOf(name).contentOffset,
    source: unfinishedPath(output, { file: sample?.file as string }),
  }));
  const [path, positions] = [finalPaths(output, name).archive, [] as number[]];
  const length = await copySamples(path, name, samples, {
    sourceOf: ({ source }) => source,
    moved(sample, position) {
      sample.position = position;
      positions.push(position);
    },
  });
  endArchive(path, name, length);
  const schema = widenBy(
    new Map(),
    samples.map(({ result }) => result.meta),
  );
  // Only the frontier knows the rows that have failed. It counts them in when the run ends.
  const description = { schema: JSON.stringify([...schema]), ended: Date.now(), failures: [] };
  const began = Date.parse(samples[0]?.result.fetched_at ?? "") || description.ended;
  await writeSidecars(output, { name, samples: samples.length, began }, description, samples);
  return { length, began, description, positions };
};
