import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { drift, importersOfSdk, SDK_PACKAGE, surveyUpstream } from "../scripts/upstream-survey.js";
import * as flows from "../src/flows/facade.js";
import * as sdk from "../src/sdk/index.js";
import * as upstream from "../src/sdk/upstream.js";
import { scratchFolder } from "./support/scratch.js";

const read = (file) => readFileSync(new URL(`../${file}`, import.meta.url), "utf8");
const recorded = (name) => JSON.parse(read(`upstream/${name}`));
const api = recorded("API_MANIFEST.json");
const mapping = recorded("MAPPING.json");

describe("the contract with upstream", () => {
  it("matches the installed SDK and engine", async () => {
    const survey = await surveyUpstream();
    // The engine's default tools were recorded on Linux.
    if (process.platform !== "linux") {
      survey["TOOLS_MANIFEST.json"].offeredByDefault = recorded("TOOLS_MANIFEST.json").offeredByDefault;
    }
    const changes = Object.entries(survey).flatMap(([name, installed]) => drift(name, recorded(name), installed));
    expect(changes, "Review these, then run: npx tsx scripts/upstream.ts --write").toEqual([]);
    expect(JSON.parse(read("package.json")).dependencies[SDK_PACKAGE]).toBe(survey["VERSION.json"].sdk);
  });

  it("notices a name that has come or gone, and another version", () => {
    expect(drift("F", { sdk: "1", values: ["a", "b"] }, { sdk: "2", values: ["b", "c"] })).toEqual([
      "F: sdk has lost 1",
      "F: sdk has gained 2",
      "F: values has lost a",
      "F: values has gained c",
    ]);
  });

  it("has one file that imports the SDK", () => {
    expect(importersOfSdk("src")).toEqual(["sdk/upstream.ts"]);
  });

  it("notices a second importer, whatever the form", () => {
    const importers = {
      "a.ts": `import type { Options } from "${SDK_PACKAGE}";`,
      "b/b.mjs": `await import(\n'${SDK_PACKAGE}/core');`,
      "c.cjs": `require("${SDK_PACKAGE}");`,
    };
    const folder = scratchFolder({ ...importers, "d.ts": `const name = "${SDK_PACKAGE}";` });
    expect(importersOfSdk(folder)).toEqual(Object.keys(importers));
  });

  it("lists the engine's built-in tools in ALL_STANDARD_TOOLS", () => {
    expect(flows.ALL_STANDARD_TOOLS.toSorted()).toEqual(recorded("TOOLS_MANIFEST.json").builtIn);
  });
});

describe("MAPPING.json", () => {
  const entries = { "longrein/sdk": sdk, "longrein/flows": flows };
  const targetOf = (to) => {
    const [entry, name] = to.split("#");
    const [owner, method] = name.split(".");
    return method ? entries[entry][owner].prototype[method] : entries[entry][owner];
  };
  const exportedTypes = (pattern) =>
    [...read("src/sdk/index.ts").matchAll(pattern)].flatMap(([, names]) => names.match(/\w+/g));

  it.each(["values", "types", "queryMethods"])("names only %s that upstream has", (kind) => {
    expect(Object.keys(mapping[kind]).filter((name) => !api[kind].includes(name))).toEqual([]);
  });

  it("maps each value and method to something that we export", () => {
    for (const [name, { to, unchanged }] of Object.entries({ ...mapping.values, ...mapping.queryMethods })) {
      for (const target of to) {
        expect(targetOf(target), target).toBeDefined();
        if (name in mapping.values)
          expect(Object.values(upstream).includes(targetOf(target)), target).toBe(unchanged === true);
      }
    }
  });

  it("covers every upstream value and type that we export", () => {
    const shared = [...Object.keys(sdk), ...Object.keys(flows)].filter((name) => api.values.includes(name));
    expect([...shared, ...Object.keys(upstream)].filter((name) => !(name in mapping.values))).toEqual([]);
    const passedOn = exportedTypes(/export type \{([^}]*)\} from "\.\/upstream\.js"/g);
    expect(
      Object.keys(mapping.types)
        .filter((name) => mapping.types[name].unchanged)
        .sort(),
    ).toEqual(passedOn.sort());
  });

  it("covers every method of Query that the client calls", () => {
    const called = [...read("src/sdk/client.ts").matchAll(/\bquery\.(\w+)\(/g)].map(([, name]) => name);
    const declared = called.filter((name) => api.queryMethods.includes(name));
    expect(Object.keys(mapping.queryMethods).sort()).toEqual(declared.sort());
  });
});
