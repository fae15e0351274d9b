import { newPage, type UiOptions } from "./browser.js";
import type { Provider, Who } from "./people.js";

/** Opens the console at `path` in a browser of this person's own, and signs them in through the provider. */
export async function openUiAs(
  server: { url: string },
  provider: Provider,
  who: Who,
  { path = "/", expectedErrors, ...options }: UiOptions = {},
) {
  // The first page learns from a 401 that nobody is signed in.
  const expected = new RegExp([/status of 401/, expectedErrors].flatMap((each) => each?.source ?? []).join("|"));
  const page = await newPage([server.url, provider.url], { ...options, expectedErrors: expected });
  await page.goto(`${server.url}/ui/#${path}`);
  provider.expect(who);
  await page.getByRole("link", { name: "Sign in with your organisation" }).click();
  await page.locator(".shell").waitFor();
  return page;
}
