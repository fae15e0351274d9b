import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, it } from "vitest";
import { markdownIn, proseOf, read } from "./pages.js";

const manual = markdownIn("docs");

/** As GitHub names them. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksOf = (page: string) =>
  [...proseOf(page).matchAll(/\]\(([^)\s]+)\)/g)].map(([, link]) => link).filter((link) => !/^https?:/.test(link));

function leadsSomewhere(page: string, link: string) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor));
}

it("has no link to a file or a heading that is not there", () => {
  const links = [...manual, ...markdownIn(".")].flatMap((page) => linksOf(page).map((link) => [page, link]));
  expect(links.length).toBeGreaterThan(300);
  expect(links.filter(([page, link]) => !leadsSomewhere(page, link))).toEqual([]);
  expect(["gone.md", "runs.md#gone"].filter((link) => leadsSomewhere("docs/README.md", link))).toEqual([]);
});

it("has every page that the code and its messages name", () => {
  const named = ["src", "web/src", "examples", "demo"]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((file) => /(?<!\.test)\.(tsx?|ya?ml|sh)$/.test(file))
    .flatMap((file) => read(file).match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? []);
  expect(named).toContain("docs/sandbox.md");
  expect(named.filter((link) => !leadsSomewhere("README.md", link))).toEqual([]);
});

it("lists every page on its first", () => {
  const listed = ["README.md", ...linksOf("docs/README.md")];
  expect(manual.filter((page) => !listed.includes(basename(page)))).toEqual([]);
});
