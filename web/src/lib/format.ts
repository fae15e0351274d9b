const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const monthAndDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export function formatCost(usd: number): string {
  const digits = usd > 0 && usd < 0.01 ? 4 : 2;
  return `$${usd.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

/** With a model of unknown price in it, the figure is only the engine's guess. */
export function formatSpent({ costUsd, unpricedTokens }: { costUsd: number; unpricedTokens?: number }): string {
  return unpricedTokens ? "Cost unknown" : formatCost(costUsd);
}

export function formatCount(count: number): string {
  return compact.format(count);
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** How long something took. Short spans keep their fraction. */
export function formatSpan(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  return ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms);
}

export function formatAge(at: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(at)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : monthAndDay.format(new Date(at));
}

export function formatMoment(at: string): string {
  return dateAndTime.format(new Date(at));
}

export function baseName(path: string): string {
  // A tenant's root.
  if (path === ".") return "workspaces";
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** `path` as seen from `folder`, or unchanged when it lies elsewhere. */
export function relativeTo(folder: string, path: string): string {
  const inside = folder !== "" && path.startsWith(folder) && /[\\/]/.test(path.charAt(folder.length));
  return inside ? path.slice(folder.length + 1) : path;
}

export function titleOf(thread: { title: string | null }): string {
  return thread.title ?? "Untitled thread";
}

/** `file_path` and `filePath` read as `File path`. */
export function labelOf(name: string): string {
  const words = name.replaceAll("_", " ").replace(/(?<=\p{Ll})\p{Lu}/gu, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function placeName(thread: { workingDirectory: string; ownFolder?: true }): string {
  return thread.ownFolder ? "No workspace" : baseName(thread.workingDirectory);
}
