import { useMutation } from "@tanstack/react-query";
import { Eye, Play, UserRound } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { Info } from "../../../src/client/index.js";
import { useDefaultAgent, useDefaultFolder } from "../api/defaults.js";
import { useAgents, useInfo, useWorkspaces } from "../api/queries.js";
import { useMay } from "../api/rights.js";
import { sendOnce } from "../api/send-once.js";
import { PlacePicker, usePlaceChoice } from "../branch/place-picker.js";
import { Allowed } from "../components/allowed.js";
import { Button } from "../components/button.js";
import { Page, usePageTitle } from "../components/page.js";
import { AgentPicker, WorkspacePicker } from "../components/pickers.js";
import { EmptyState, Failure } from "../components/states.js";
import { Composer } from "../composer/composer.js";
import { amendQuery, type ScreenProps } from "../lib/router.js";
import { useStored } from "../lib/stored.js";
import { startThread } from "./start-thread.js";

function DemoCard({ demo: { workingDirectory, agent, prompt } }: { demo: NonNullable<Info["demo"]> }): ReactElement {
  const demo = useMutation({
    mutationFn: () =>
      sendOnce("new", (key) => startThread({ workingDirectory, agent }, { prompt, whenBusy: "queue" }, key)),
  });
  return (
    <>
      <section className="card padded demo-card">
        <div>
          <h2>See it work on a sample project</h2>
          <p className="muted">
            Two minutes: a fix on its own branch, a preview, an approval that outlasts a restart, a review and an undo.
          </p>
        </div>
        <Button tone="primary" icon={Play} busy={demo.isPending} onClick={() => demo.mutate()}>
          Start the demo
        </Button>
      </section>
      <Failure error={demo.error} />
    </>
  );
}

function NoProjects(): ReactNode {
  if (!useWorkspaces().data?.every(({ name }) => name === ".")) return null;
  return (
    <Allowed to="admin" everywhere>
      <p className="dock-note">
        To work on a project that is somewhere else, <a href="#/workspaces">import it</a> first.
      </p>
    </Allowed>
  );
}

function UserField({ value, onChange }: { value: string; onChange(value: string): void }): ReactElement {
  return (
    <label className="picker user-picker" title="The user whose memories the agent reads and adds to">
      <UserRound />
      <input
        className="input"
        aria-label="User"
        placeholder="No named user"
        autoCapitalize="off"
        maxLength={200}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </label>
  );
}

function NewThread({ query }: ScreenProps): ReactElement {
  usePageTitle("New thread");
  const info = useInfo().data;
  const [lastFolder, setLastFolder] = useStored("workspace");
  const [lastAgent, setLastAgent] = useStored("agent");
  const usualFolder = useDefaultFolder(lastFolder);
  const folder = query.workspace ?? usualFolder;
  const agent = useDefaultAgent(lastAgent);
  const [user, setUser] = useStored("user");
  const remembers = useAgents().data?.find(({ name }) => name === agent)?.memory;
  const place = usePlaceChoice(folder, agent);
  const request = { workingDirectory: folder, agent, userId: (remembers && user.trim()) || undefined };

  function chooseFolder(path: string): void {
    amendQuery({ workspace: path });
    setLastFolder(path);
  }

  return (
    <div className="page-scroll">
      <div className="page home">
        <header>
          <h1>What should the agent do?</h1>
          <p>It works by itself, asks before anything risky, and its changes can be undone.</p>
        </header>
        {info?.demo && <DemoCard demo={info.demo} />}
        <Composer
          name="new"
          agent={agent}
          folder={folder}
          placeholder="Describe a task…"
          onSend={async (message, key) => startThread({ ...request, ...(await place.request()) }, message, key)}
          pickers={
            <>
              <WorkspacePicker compact value={folder} onChange={chooseFolder} />
              <PlacePicker compact place={place} />
              <AgentPicker compact value={agent} onChange={setLastAgent} />
              {remembers && <UserField value={user} onChange={setUser} />}
            </>
          }
        />
        {place.onBranch && (
          <p className="dock-note">
            It works in a copy, so your checkout stays as it is. Uncommitted changes are not in the copy.
          </p>
        )}
        {!info?.demo && <NoProjects />}
      </div>
    </div>
  );
}

function Watching(): ReactElement {
  const approves = useMay("approve");
  const action = (
    <a className="button primary" href={approves ? "#/approvals" : "#/audit"}>
      {approves ? "Open the approvals" : "Open the audit trail"}
    </a>
  );
  return (
    <Page title="Threads">
      <EmptyState icon={Eye} title="Choose a thread to follow" action={action}>
        Starting one takes a token with the <code>run</code> scope.
      </EmptyState>
    </Page>
  );
}

export default function Home(props: ScreenProps): ReactElement {
  return useMay("run") ? <NewThread {...props} /> : <Watching />;
}
