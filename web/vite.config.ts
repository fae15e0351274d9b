import { defineConfig } from "vite";
import { fontLicences } from "./licences.js";

export default defineConfig({
  // Relative addresses keep the page working behind a proxy that adds a path prefix.
  base: "./",
  logLevel: "warn",
  plugins: [fontLicences("font-licences.txt")],
  build: {
    license: { fileName: "licences.txt" },
    outDir: "../dist/web",
    emptyOutDir: true,
    // The content security policy allows no data: fonts.
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    reportCompressedSize: false,
    // The benchmark holds the first load to its budget, which is in compressed bytes.
    chunkSizeWarningLimit: 700,
    // Libraries mark modules "use client" for server rendering, which this page does not use.
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      input: { index: "index.html", worker: "worker/worker.ts" },
      // A service worker is known by its address, and covers only the folder that it is in.
      output: { entryFileNames: ({ name }) => (name === "worker" ? "worker.js" : "assets/[name]-[hash].js") },
    },
  },
});
