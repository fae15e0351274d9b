import { Check, CircleAlert, CircleSlash, Clock, Hand, LoaderCircle, type LucideIcon, Minus } from "lucide-react";
import type { ReactElement } from "react";
import type { Thread } from "../../../src/client/index.js";
import type { Tone } from "./badge.js";

const LOOKS: Record<Thread["status"], { label: string; tone: Tone; icon: LucideIcon }> = {
  idle: { label: "Idle", tone: "neutral", icon: Minus },
  queued: { label: "Queued", tone: "neutral", icon: Clock },
  running: { label: "Running", tone: "success", icon: LoaderCircle },
  waiting: { label: "Needs you", tone: "warning", icon: Hand },
  completed: { label: "Completed", tone: "neutral", icon: Check },
  failed: { label: "Failed", tone: "danger", icon: CircleAlert },
  cancelled: { label: "Stopped", tone: "neutral", icon: CircleSlash },
};

/** The status of a run or a thread, as a mark and a word. */
export function Status({ status, label }: { status: Thread["status"]; label?: string }): ReactElement {
  const { tone, icon: Icon, label: usual } = LOOKS[status];
  return (
    <span className={`status tone-${tone}`}>
      <Icon className={status === "running" ? "spinner" : undefined} />
      {label ?? usual}
    </span>
  );
}
