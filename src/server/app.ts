import type { ServedExtension } from "../extensions/extension.js";
import { agUiRoutes } from "./ag-ui/routes.js";
import type { Door } from "./door.js";
import { gatewayRoutes } from "./gateway/index.js";
import { mcpRoutes } from "./mcp/routes.js";
import { approvalRoutes } from "./routes/approvals.js";
import { auditRoutes } from "./routes/audit.js";
import { branchRoutes } from "./routes/branches.js";
import { chatRoutes } from "./routes/chat.js";
import { definitionRoutes } from "./routes/definitions.js";
import { diffRoutes } from "./routes/diffs.js";
import { flowRoutes } from "./routes/flows.js";
import { operationRoutes } from "./routes/operations.js";
import { overviewRoutes } from "./routes/overview.js";
import { peopleRoutes } from "./routes/people.js";
import { portRoutes } from "./routes/ports.js";
import { runRoutes } from "./routes/runs.js";
import { serviceRoutes } from "./routes/service.js";
import { sessionRoutes } from "./routes/session.js";
import { tenantRoutes } from "./routes/tenants.js";
import { threadFileRoutes } from "./routes/thread-files.js";
import { threadRoutes } from "./routes/threads.js";
import { tokenRoutes } from "./routes/tokens.js";
import { uiRoutes } from "./routes/ui.js";
import { credentialRoutes, vaultRoutes } from "./routes/vaults.js";
import { workspaceRoutes } from "./routes/workspaces.js";
import { signInRoutes } from "./sign-in/routes.js";

const RESOURCES = [
  threadRoutes,
  threadFileRoutes,
  portRoutes,
  runRoutes,
  diffRoutes,
  branchRoutes,
  approvalRoutes,
  workspaceRoutes,
  flowRoutes,
  chatRoutes,
  agUiRoutes,
  mcpRoutes,
  gatewayRoutes,
  auditRoutes,
  overviewRoutes,
  definitionRoutes,
  vaultRoutes,
  credentialRoutes,
  sessionRoutes,
  signInRoutes,
  peopleRoutes,
  tokenRoutes,
  tenantRoutes,
  operationRoutes,
];

export function addRoutes(
  door: Door,
  extensions: readonly ServedExtension[],
  { proofKey, uiFolder }: { proofKey: string; uiFolder?: string },
): void {
  for (const addResource of RESOURCES) addResource(door);
  for (const each of extensions) each.routes?.(door);
  serviceRoutes(door, proofKey);
  uiRoutes(door, uiFolder);
}
