import { type ComponentType, type ReactElement, useEffect, useState } from "react";
import { Notice } from "../components/states.js";
import { matchPath, usePlace } from "../lib/router.js";
import type { GuideProps } from "./guide.js";

/** Says that the model is scripted and, on a thread, what to try next. Only a demo loads the guide. */
export function DemoBanner(props: Omit<GuideProps, "threadId" | "tab">): ReactElement {
  const [{ Guide }, setLoaded] = useState<{ Guide?: ComponentType<GuideProps> }>({});
  useEffect(() => void import("./guide.js").then(setLoaded), []);
  const { threadId, tab = "" } = matchPath("/threads/:threadId/:tab?", usePlace().path) ?? {};
  return (
    <>
      <Notice tone="info">
        <strong>Demo mode.</strong> The model is scripted
        <span className="wide-only">
          ; the tools, the policy and the files are real. Set <code>ANTHROPIC_API_KEY</code> and restart to use Claude
        </span>
        .
      </Notice>
      {Guide && threadId && <Guide key={threadId} {...props} threadId={threadId} tab={tab} />}
    </>
  );
}
