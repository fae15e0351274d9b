import { chapters as first } from "./chapters-0.1.js";
import { chapters as second } from "./chapters-0.2.js";
import { isAtLeast } from "./releases.js";

/** A release that stores something new adds a file of chapters here. */
const CHAPTERS = { ...first, ...second };

export const chaptersOf = (version: string) =>
  Object.entries(CHAPTERS).filter(([, { since }]) => isAtLeast(version, since));
