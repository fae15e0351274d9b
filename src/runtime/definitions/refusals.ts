import { LongreinError } from "../../protocol/errors.js";
import type { YamlPath } from "../../util/yaml.js";
import type { Config } from "../settings/schema.js";
import type { Source } from "../settings/source.js";
import type { Settings } from "../settings/types.js";

function faultsOf(path: YamlPath, message: string): { faults: { field: string; message: string }[] } {
  return { faults: [{ field: path.join("."), message }] };
}

export function invalidField(path: YamlPath, message: string): LongreinError {
  return new LongreinError("invalid", "invalid_request", `${path.join(".")}: ${message}`, {
    details: faultsOf(path, message),
  });
}

export function operatorOnly(path: YamlPath, message: string): LongreinError {
  return new LongreinError("forbidden", "operator_only", `${path.join(".")}: ${message}`, {
    details: faultsOf(path, message),
  });
}

export function refuseVariables(path: YamlPath, values: Readonly<Record<string, string>>): void {
  const key = Object.keys(values).find((each) => /\$\{[A-Za-z_]/.test(values[each] ?? ""));
  if (key === undefined) return;
  throw operatorOnly([...path, key], "only the operator may read the server's variables. Keep secrets in a vault.");
}

/** Has the readers of the settings read one definition. Its faults name the field as the caller wrote it. */
export function sourceOf({ home }: Settings, config: Config, isTenants: boolean): Source {
  return {
    config,
    baseDir: home,
    isFile: !isTenants,
    warnings: [],
    warnAt: (): void => {},
    errorAt(path, message): LongreinError {
      const field = path.slice(2);
      return invalidField(field.length > 0 ? field : ["name"], message.slice(`${path.join(".")}: `.length));
    },
  };
}
