import { InvalidArgumentError, Option } from "commander";

/** Where a command finds Longrein: at an address, or else on the home that the settings name. */
export interface Whereabouts {
  config?: string | undefined;
  server?: string | undefined;
}

export function serverUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash))
    return url.href;
  throw new InvalidArgumentError(
    "Give the server's address alone, such as https://longrein.example.org. The token goes in LONGREIN_TOKEN.",
  );
}

export function serverOption(): Option {
  return new Option("--server <url>", "have this server do the work, with the token in LONGREIN_TOKEN")
    .argParser(serverUrl)
    .conflicts("config");
}
