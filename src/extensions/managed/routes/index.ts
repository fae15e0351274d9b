import type { Door } from "../../../server/door.js";
import { definitionRoutes } from "./definitions.js";
import { deploymentRoutes } from "./deployments.js";
import { serving } from "./serve.js";
import { sessionRoutes } from "./sessions.js";
import { uploadRoutes } from "./uploads.js";
import { vaultRoutes } from "./vaults.js";

export function routes(door: Door): void {
  const serve = serving(door);
  definitionRoutes(serve);
  sessionRoutes(serve, door.streams);
  vaultRoutes(serve);
  deploymentRoutes(serve);
  uploadRoutes(serve, door.streams);
}
