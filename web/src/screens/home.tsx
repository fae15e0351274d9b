import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { type ReactElement, useRef, useState } from "react";
import type { Info, ThreadRequest } from "../../../src/client/index.js";
import { client, refreshThread } from "../api/client.js";
import { useDefaultAgent, useDefaultFolder } from "../api/defaults.js";
import { useInfo } from "../api/queries.js";
import { Button } from "../components/button.js";
import { usePageTitle } from "../components/page.js";
import { AgentPicker, WorkspacePicker } from "../components/pickers.js";
import { Failure } from "../components/states.js";
import { Composer } from "../composer/composer.js";
import type { Message } from "../composer/use-draft.js";
import { navigate, type ScreenProps, threadHref } from "../lib/router.js";
import { useStored } from "../lib/stored.js";

type Start = (place: ThreadRequest, message: Message, idempotencyKey?: string) => Promise<void>;

/** Makes a thread and its first run. If the run is refused, the next try reuses the thread. */
function useStart(): Start {
  const made = useRef({ place: "", threadId: "" });
  return async (place, message, idempotencyKey) => {
    if (made.current.place !== JSON.stringify(place)) {
      made.current = { place: JSON.stringify(place), threadId: (await client.threads.create(place)).threadId };
    }
    const { threadId } = made.current;
    await client.runs.create({ ...message, threadId }, { idempotencyKey });
    refreshThread(threadId);
    navigate(threadHref(threadId));
  };
}

function DemoCard({ demo: { workingDirectory, prompt } }: { demo: NonNullable<Info["demo"]> }): ReactElement {
  const start = useStart();
  const demo = useMutation({ mutationFn: () => start({ workingDirectory }, { prompt }) });
  return (
    <>
      <section className="card padded demo-card">
        <div>
          <h2>See it work on a sample project</h2>
          <p className="muted">“{prompt}”</p>
        </div>
        <Button tone="primary" icon={Play} busy={demo.isPending} onClick={() => demo.mutate()}>
          Start the demo
        </Button>
      </section>
      <Failure error={demo.error} />
    </>
  );
}

export default function Home({ query }: ScreenProps): ReactElement {
  usePageTitle("New thread");
  const info = useInfo().data;
  const start = useStart();
  const [lastFolder, setLastFolder] = useStored("workspace");
  const [lastAgent, setLastAgent] = useStored("agent");
  const [chosenFolder, setChosenFolder] = useState(query.workspace);
  const usualFolder = useDefaultFolder(lastFolder);
  const folder = chosenFolder ?? usualFolder;
  const agent = useDefaultAgent(lastAgent);

  function chooseFolder(path: string): void {
    setChosenFolder(path);
    setLastFolder(path);
  }

  return (
    <div className="page-scroll">
      <div className="page home">
        <header>
          <h1>What should the agent do?</h1>
          <p>It works by itself, asks before anything risky, and its changes can be undone.</p>
        </header>
        <Composer
          name="new"
          folder={folder}
          placeholder="Describe a task…"
          onSend={(message, key) => start({ workingDirectory: folder, agent }, message, key)}
          pickers={
            <>
              <WorkspacePicker compact value={folder} onChange={chooseFolder} />
              <AgentPicker compact value={agent} onChange={setLastAgent} />
            </>
          }
        />
        {info?.demo && <DemoCard demo={info.demo} />}
      </div>
    </div>
  );
}
