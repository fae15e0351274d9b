import { type ReactElement, useState } from "react";
import type { ThreadRequest } from "../../../../src/client/index.js";
import { AgentPicker, WorkspacePicker } from "../../components/pickers.js";
import { Composer } from "../../composer/composer.js";
import { startThread } from "../start-thread.js";
import type { Fields, Kind } from "./kinds.js";

interface TryItProps {
  kind: Kind;
  name: string | undefined;
  /** For an agent with changes that are not saved: its fields as they stand. */
  unsaved: (() => Fields) | undefined;
}

/** A draft is tried as a thread's overrides, so no other thread meets it. */
function requestFor(fields: Fields): ThreadRequest {
  const { displayName, description, metadata, isolation, copyIgnored, environment, ...overrides } = fields;
  return { overrides, environment: typeof environment === "string" ? environment : undefined };
}

export function TryIt({ kind, name, unsaved }: TryItProps): ReactElement {
  const [folder, setFolder] = useState("");
  const [agent, setAgent] = useState("default");
  const isAgent = kind.noun === "agent";
  const chosen = (): ThreadRequest =>
    unsaved ? requestFor(unsaved()) : isAgent ? { agent: name } : { agent, environment: name };
  return (
    <section className="stack tight">
      <h2>Try it</h2>
      <Composer
        name={`try.${kind.noun}`}
        folder={folder || undefined}
        placeholder={unsaved ? "Try your changes before you save them…" : "Describe a task…"}
        onSend={async (message, key) =>
          startThread({ ...chosen(), workingDirectory: folder || undefined }, message, key)
        }
        pickers={
          <>
            <WorkspacePicker compact none="An empty folder" value={folder} onChange={setFolder} />
            {!isAgent && <AgentPicker compact value={agent} onChange={setAgent} />}
          </>
        }
      />
    </section>
  );
}
