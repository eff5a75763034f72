// Writes the console's one vendored file, and the licences of all that is in it.

import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const VENDOR = "../cfgdb/server/console/vendor";

const { metafile } = await build({
  entryPoints: ["codemirror.js"],
  outfile: `${VENDOR}/codemirror.js`,
  banner: {
    js: "// CodeMirror 6, bundled by frontend/bundle.js. Its licences are in LICENSES.txt.",
  },
  bundle: true,
  format: "esm",
  metafile: true,
  minify: true,
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const licences = [...new Set(folders)].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return `${name} ${version}\n\n${readFileSync(`${folder}/LICENSE`, "utf8").trim()}\n`;
});
writeFileSync(`${VENDOR}/LICENSES.txt`, licences.join(`\n${"-".repeat(80)}\n\n`));
