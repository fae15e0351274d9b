import { hasModelCredentials, type Settings } from "../runtime/settings/index.js";
import { usageError } from "./exit.js";

export const NO_MODEL =
  "No model is set up. Set ANTHROPIC_API_KEY (or ANTHROPIC_AUTH_TOKEN, or the Bedrock or Vertex variables). " +
  'To look around without one, start "longrein serve --demo".';

export function requireModel(settings: Settings): void {
  if (!hasModelCredentials(settings.model)) throw usageError(NO_MODEL);
}
