import { ExternalLink } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { Info } from "../../../src/client/index.js";
import { previewHref } from "../api/client.js";
import { Button } from "../components/button.js";
import { threadHref } from "../lib/router.js";
import type { Mark, Position, Progress } from "./steps.js";

interface Advice {
  text: ReactNode;
  action?: ReactNode;
}

interface Scene extends Progress {
  sandbox: Info["sandbox"];
  threadId: string;
  tab: string;
  port: number | undefined;
  mark(mark: Mark): void;
}

function toTab({ threadId, tab }: Scene, name: string, label: string): ReactNode {
  return (
    tab !== name && (
      <a className="button primary small" href={`${threadHref(threadId)}${name && `/${name}`}`}>
        {label}
      </a>
    )
  );
}

function passOver({ mark }: Scene, step: Mark, label: string): ReactElement {
  return (
    <Button small onClick={() => mark(step)}>
      {label}
    </Button>
  );
}

const AGAIN = (
  <a className="button small" href="#/">
    Start again
  </a>
);

export const ADVICE: Record<Position, (scene: Scene) => Advice> = {
  Branch: () => ({ text: "The agent is working on a branch of its own, so the shop's checkout stays as it is." }),
  Preview(scene) {
    const { sandbox, threadId, port, mark } = scene;
    if (!sandbox.boxes) {
      const text = `The fix is on the agent's own branch. A preview of the shop would come next, but that needs Linux with bubblewrap and socat. Here, the sandbox is ${sandbox.on ? "" : "off: "}${sandbox.reason.replace(/\.$/, "")}.`;
      return { text, action: passOver(scene, "noPreview", "Next") };
    }
    const open = (): void => mark("Preview");
    return {
      text: "The agent has fixed the cart on a branch of its own, and started the shop in its sandbox. Leave the approval for now: try the shop, and come back to this tab.",
      action:
        port === undefined ? (
          passOver(scene, "noPreview", "Skip")
        ) : (
          <a
            className="button primary small"
            href={previewHref(threadId, port)}
            target="_blank"
            rel="noopener noreferrer"
            onClick={open}
            onAuxClick={open}
          >
            Open the shop <ExternalLink />
          </a>
        ),
    };
  },
  Restart: (scene) =>
    scene.isOffline
      ? {
          text: (
            <>
              Longrein has stopped. Start it again with the same command, such as <code>npm start</code>.
            </>
          ),
        }
      : {
          text: (
            <>
              The approval below is stored, so a restart cannot lose it. To see that, <strong>stop Longrein</strong>{" "}
              with Ctrl-C in its terminal before you answer.
            </>
          ),
          action: passOver(scene, "noRestart", "Skip"),
        },
  Approve: (scene) =>
    scene.isWaiting
      ? {
          text: (
            <>
              {scene.has("Restart") && "This is a new server process, and the approval is still here. "}Press{" "}
              <strong>Approve</strong> below, and the run goes on where it stopped.
            </>
          ),
          action: toTab(scene, "", "Show the approval"),
        }
      : { text: "The agent has your answer, and is finishing its run." },
  Review: (scene) => ({
    text: (
      <>
        Read what the agent changed. Then press <strong>Apply</strong> to merge it into the shop's checkout.
      </>
    ),
    action: toTab(scene, "review", "Open the review"),
  }),
  Undo: (scene) => ({
    text: (
      <>
        The fix is now in the shop's checkout. Press <strong>Undo apply</strong> to take it out again.
      </>
    ),
    action: toTab(scene, "review", "Open the review"),
  }),
  done: ({ has }) => ({
    text: (
      <>
        The checkout is as it was, and that is the whole demo{!has("Restart") && ", but for the restart"}. To try Claude
        on your own repository, follow <code>docs/tutorial-repository.md</code>.
      </>
    ),
    action: AGAIN,
  }),
  empty: () => ({ text: "This thread's branch has no changes, so there is nothing to review.", action: AGAIN }),
};
