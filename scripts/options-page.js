// Makes docs/options.md from the commands' own tables. `npm run docs` writes it, and a test fails when it is stale.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { COMMANDS } from "../dist/src/cli/commands.js";
import { defaultOf, usageOf } from "../dist/src/cli/help.js";

export const PAGE = new URL("../docs/options.md", import.meta.url);

const cell = (text) => text.replaceAll("|", "\\|");
const prose = (text) => cell(text).replaceAll("*", "\\*");

function table(options) {
  const rows = options.map(
    ([name, option]) => `| \`${cell(usageOf(name, option))}\` | ${prose(defaultOf(option))} | ${prose(option.help)} |`,
  );
  return rows.length > 0 ? ["| option | default | meaning |", "|---|---|---|", ...rows, ""] : [];
}

export function optionsPage() {
  const { get, ...others } = COMMANDS;
  const ofGet = Object.assign({}, ...Object.values(get.options));
  const heading = (name, { operands, summary }) => [
    `## \`${`politeget ${name} ${operands}`.trim()}\``,
    "",
    `${summary}.`,
    "",
  ];
  const sections = Object.entries(others).flatMap(([name, command]) => {
    const all = Object.values(command.options).flatMap(Object.entries);
    const takesAll = all.length > Object.keys(ofGet).length;
    const own = all.filter(([key, option]) => !takesAll || option !== ofGet[key]);
    return [
      ...heading(name, command),
      ...(takesAll ? ["It takes the options of `get`, and these:", ""] : []),
      ...table(own),
    ];
  });
  return [
    "# Commands and options",
    "",
    "<!-- Made by `npm run docs` from src/options.ts and src/cli/. -->",
    "",
    "Durations are like `250ms`, `3s` or `2m`, and a bare number is seconds. Sizes are like `500k`, `20M` or `1G`, in",
    "powers of 1024. The library takes the same options in camelCase, and the config file without the dashes in front.",
    "",
    ...heading("[get]", get),
    ...Object.entries(get.options).flatMap(([title, options]) => [
      `### ${title}`,
      "",
      ...table(Object.entries(options)),
    ]),
    ...sections,
  ].join("\n");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, optionsPage());
