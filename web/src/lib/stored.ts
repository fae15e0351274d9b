import { useCallback, useState } from "react";

const PREFIX = "longrein.";

export function readStored(key: string): string {
  try {
    return localStorage.getItem(PREFIX + key) ?? "";
  } catch {
    return "";
  }
}

export function writeStored(key: string, value: string): void {
  try {
    if (value) localStorage.setItem(PREFIX + key, value);
    else localStorage.removeItem(PREFIX + key);
  } catch {
    // Storage is full or forbidden: the value then lasts as long as the page.
  }
}

export function clearStored(keyPrefix: string): void {
  try {
    for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX + keyPrefix)) localStorage.removeItem(key);
  } catch {
    // Forbidden storage holds nothing.
  }
}

/** Text that outlives a reload. A component whose `key` changes must be remounted. */
export function useStored(key: string): [string, (value: string) => void] {
  const [value, setValue] = useState(() => readStored(key));
  const save = useCallback(
    (next: string): void => {
      writeStored(key, next);
      setValue(next);
    },
    [key],
  );
  return [value, save];
}
