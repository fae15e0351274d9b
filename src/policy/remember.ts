import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { isRecord } from "../protocol/errors.js";
import { canonicalHost, hostOfUrl } from "../util/hosts.js";
import { isSandboxed } from "./actions.js";
import { describeWrite } from "./box-calls.js";
import { pathsOf } from "./file-tools.js";
import { quote } from "./findings.js";
import { followSymlinks } from "./paths.js";
import { Places } from "./places.js";
import { parseToolName } from "./tool-names.js";
import type { PolicyContext, ToolCall } from "./types.js";

export interface RememberScope {
  /** Two calls with the same key are covered by one approval. */
  key: string;
  description: string;
}

/** What "remember for this thread" covers, or undefined for a call that has to be answered every time. */
export function rememberScope(call: ToolCall, context: PolicyContext): RememberScope | undefined {
  const tool = parseToolName(call.tool, context);
  const input = isRecord(call.input) ? call.input : {};
  const wholeTool = scope(`every call of ${quote(tool.full)}`, "tool", tool.full);
  if (tool.thirdParty) return wholeTool;

  const fileTool = tool.spec?.file;
  if (fileTool) {
    const [path, ...others] = pathsOf(fileTool, input) ?? [];
    if (path === undefined || others.length > 0) return undefined;
    const places = new Places(context);
    const written = places.absolute(path);
    const file = followSymlinks(resolve(written), context.own);
    const glob = fileTool.globField && input[fileTool.globField];
    const description = `${fileTool.use === "write" ? "changing" : "reading"} ${places.quoted(file)}`;
    const filter = typeof glob === "string" ? ` (${quote(glob)})` : "";
    return scope(description + filter, fileTool.use, file, followSymlinks(written, context.own), glob);
  }
  switch (tool.bare) {
    case "AskUserQuestion":
    case "ProposePlan":
    case "SettingsChange":
      return undefined;
    case "CredentialedWrite":
      return writeScope(input);
    case "Bash":
    case "Monitor":
      return commandScope(input, context);
    case "WebFetch":
      return hostScope("fetching from", typeof input.url === "string" ? hostOfUrl(input.url) : undefined);
    case "SandboxNetworkAccess":
      return hostScope("connecting to", typeof input.host === "string" ? canonicalHost(input.host) : undefined);
    default:
      return wholeTool;
  }
}

function commandScope(input: Record<string, unknown>, context: PolicyContext): RememberScope | undefined {
  if (typeof input.command !== "string") return undefined;
  const places = new Places(context);
  const { cwd } = places;
  const sandboxed = isSandboxed(input, context);
  const description = `exactly ${quote(input.command)} in ${places.quoted(cwd)}${sandboxed ? "" : ", with no sandbox"}`;
  return scope(description, "command", input.command, cwd, sandboxed, input.allowed_domains);
}

function writeScope(input: Record<string, unknown>): RememberScope | undefined {
  const description = describeWrite(input);
  return description ? scope(description, "request", input.method, input.url, input.refs, input.deletes) : undefined;
}

function hostScope(verb: string, host: string | undefined): RememberScope | undefined {
  return host ? scope(`${verb} ${host}`, "host", verb, host) : undefined;
}

function scope(description: string, sort: string, ...identity: unknown[]): RememberScope {
  return { key: `${sort}:${createHash("sha256").update(JSON.stringify(identity)).digest("hex")}`, description };
}
