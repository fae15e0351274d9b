// Replaces the compiled command with a bundle of the same source, since Node is slow to find and read 1,500 modules.
// What programs import stays as the compiler made it.
import { dirname, join, posix, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "vite";

const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));
const SOURCE = join(ROOT, "src");
const SDK = "@anthropic-ai/claude-agent-sdk";
/** The SDK's licence forbids a copy, and the others find files of their own beside them or are seldom loaded. */
const LEFT_OUT = [SDK, "@photostructure/sqlite", "pino", "pg", "pg-boss", "ws", "web-push", "prom-client"];
/** Each holds the modules that its files import and the earlier ones do not, so a command reads few files. */
const CHUNKS = Object.entries({
  program: /src.(cli.program|extensions.*\bcommands)\.ts$/,
  connect: /src.cli.connect\.ts$/,
  core: /src.(runtime.open-core|box.probe|extensions.(automations.api|(?!traces)\w+.open))\.ts$/,
  worker: /src.runtime.dispatch.worker\.ts$/,
  server: /src.(server.start|extensions.(?!reachy)\w+.routes(.index)?)\.ts$/,
});
const ADDRESS = /new URL\("\.\/([^"]*)\.js", import\.meta\.url\)|import\.meta\.url/g;

/**
 * A module that is named by its address joins the bundle. Any other address starts where the compiled file lies.
 * @type {import("vite").Plugin}
 */
const addresses = {
  name: "addresses",
  transform: {
    filter: { id: { include: /\.ts$/ }, code: "import.meta.url" },
    handler(code, file) {
      const compiled = relative(SOURCE, file).replaceAll(sep, "/").replace(/\.ts$/, ".js");
      return code.replace(ADDRESS, (_, neighbour) => {
        if (!neighbour) return `new URL("../${compiled}", import.meta.url)`;
        const fileName = `bundle/${posix.join(posix.dirname(compiled), neighbour).replaceAll("/", "-")}.js`;
        this.emitFile({ type: "chunk", id: join(dirname(file), `${neighbour}.ts`), fileName });
        return `new URL("../${fileName}", import.meta.url)`;
      });
    },
  },
};

await build({
  root: ROOT,
  configFile: false,
  publicDir: false,
  logLevel: "warn",
  plugins: [addresses],
  ssr: { noExternal: true, external: LEFT_OUT },
  build: {
    ssr: join(SOURCE, "cli", "main.ts"),
    outDir: "dist",
    emptyOutDir: false,
    target: "node20",
    license: { fileName: "bundle/licences.txt" },
    reportCompressedSize: false,
    rolldownOptions: {
      checks: { ineffectiveDynamicImport: false },
      output: {
        entryFileNames: "cli/main.js",
        chunkFileNames: "bundle/[name]-[hash].js",
        comments: false,
        // The root entry is one file. `/core` would load the packages that the bundle has a copy of, in 250 files.
        paths: { [`${SDK}/core`]: SDK },
        codeSplitting: {
          groups: CHUNKS.map(([name, test], index) => ({ name, test, priority: CHUNKS.length - index })),
        },
      },
    },
  },
});
