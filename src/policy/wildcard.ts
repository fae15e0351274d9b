/**
 * Matches text against a pattern in which `*` is any run of characters and `?` any one.
 * Unlike a regular expression, it never takes more than pattern length × text length steps.
 */
export function matchesWildcard(pattern: string, text: string): boolean {
  let patternAt = 0;
  let textAt = 0;
  let lastStar = -1;
  let resumeAt = 0;
  while (textAt < text.length) {
    const expected = pattern[patternAt];
    if (expected === "*") {
      lastStar = patternAt++;
      resumeAt = textAt;
    } else if (expected === "?" || expected === text[textAt]) {
      patternAt++;
      textAt++;
    } else if (lastStar >= 0) {
      patternAt = lastStar + 1;
      textAt = ++resumeAt;
    } else {
      return false;
    }
  }
  while (pattern[patternAt] === "*") patternAt++;
  return patternAt === pattern.length;
}

export function hasGlob(text: string): boolean {
  return /[*?[]/.test(text);
}

/** Whether one segment of a shell glob could match a name. A bracket expression counts as any one character. */
export function couldMatchName(glob: string, name: string): boolean {
  if (!hasGlob(glob)) return glob === name;
  if (name.startsWith(".") && !glob.startsWith(".")) return false;
  return matchesWildcard(glob.replace(/\[[^\]/]{1,64}\]\]?/g, "?"), name);
}

/** The words of a table, written as text with spaces between them. */
export function words(text: string): ReadonlySet<string> {
  return new Set(text.split(/\s+/).filter(Boolean));
}
