import { ArrowUp, ImagePlus, ListEnd, Sparkles } from "lucide-react";
import { type KeyboardEvent, type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import type { RunControls } from "../../../src/protocol/controls.js";
import { Badge } from "../components/badge.js";
import { Button, IconButton } from "../components/button.js";
import { Select } from "../components/fields.js";
import { FilePicker } from "../components/file-picker.js";
import { Notice } from "../components/states.js";
import { AttachmentChip } from "./attachments.js";
import { useCompletion } from "./completion.js";
import { ControlButtons } from "./control-buttons.js";
import { GoOn } from "./go-on.js";
import { IMAGE_TYPES } from "./images.js";
import { SkillPicker } from "./skill-picker.js";
import { useControls } from "./use-controls.js";
import { type Compact, type Send, useDraft } from "./use-draft.js";
import { BUSY_PLACEHOLDERS, consequenceOf, WHEN_BUSY, type WhenBusy } from "./when-busy.js";

interface ComposerProps {
  /** Names the draft that is kept in the browser. */
  name: string;
  folder: string | undefined;
  placeholder: string;
  onSend: Send;
  /** Whose model and turn limit apply unless others are chosen. */
  agent?: string;
  /** Given once there is one. `stoppedRunId` names its latest run, if that has reached its turn limit. */
  thread?: { cwd: string; controls: RunControls; stoppedRunId: string | undefined; compact: Compact };
  /** Controls at the start of the bar. */
  pickers?: ReactNode;
  /** Given while a run is at work. `queued` counts those behind it. */
  busy?: { runId: string; queued: number; waiting: boolean; stopButton: ReactNode };
}

/** On a phone, Enter makes a new line, and taking the focus would cover the page with the keyboard. */
function hasKeyboard(): boolean {
  return !matchMedia("(pointer: coarse)").matches;
}

export function Composer(props: ComposerProps): ReactElement {
  const { name, folder, placeholder, onSend, agent, thread, pickers, busy } = props;
  const controls = useControls(name, thread?.controls ?? {});
  const draft = useDraft(name, controls, onSend, thread?.compact);
  // A choice is for one message, and for the run that was at work when it was made.
  const [choice, setChoice] = useState<{ runId: string; whenBusy: WhenBusy }>();
  const whenBusy = choice && choice.runId === busy?.runId ? choice.whenBusy : "queue";
  const consequence = busy && consequenceOf(whenBusy, busy.queued, draft.skills.length > 0);
  // On a small screen an unused composer leaves its room to a request that waits.
  const [used, setUsed] = useState(false);
  const folded = busy?.waiting && !used && !draft.text && draft.skills.length + draft.attachments.length === 0;
  const box = useRef<HTMLTextAreaElement>(null);
  const completion = useCompletion(box, folder && (thread?.cwd ?? folder), draft);
  useEffect(() => {
    if (hasKeyboard()) box.current?.focus();
  }, []);

  function send(): void {
    draft.send(whenBusy, () => {
      setChoice(undefined);
      setUsed(hasKeyboard());
    });
    if (hasKeyboard()) box.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (completion.takes(event)) return;
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    if (!hasKeyboard() && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    send();
  }

  function takeFiles(event: { preventDefault(): void }, transfer: DataTransfer): void {
    // Text copied from a document comes with a picture of itself.
    if (transfer.files.length === 0 || transfer.types.includes("text/rtf")) return;
    event.preventDefault();
    void draft.attach([...transfer.files]);
  }

  return (
    <div className={`composer ${folded ? "folded" : ""}`}>
      {completion.list}
      {thread?.stoppedRunId && <GoOn runId={thread.stoppedRunId} controls={controls} onSend={onSend} />}
      {draft.problem && (
        <Notice tone="danger" role="alert">
          {draft.problem}
        </Notice>
      )}
      {consequence && (
        <Notice tone="warning" role="status">
          {consequence}
        </Notice>
      )}
      {draft.skills.length + draft.attachments.length > 0 && (
        <div className="row">
          {draft.attachments.map((each) => (
            <AttachmentChip key={each.id} attachment={each} onRemove={() => draft.detach(each)} />
          ))}
          {draft.skills.map((skill) => (
            <Badge key={skill} tone="success" icon={Sparkles}>
              {skill}
            </Badge>
          ))}
        </div>
      )}
      <textarea
        ref={box}
        {...completion.props}
        aria-label="Message"
        placeholder={busy ? BUSY_PLACEHOLDERS[whenBusy] : placeholder}
        value={draft.text}
        onChange={(event) => draft.setText(event.target.value)}
        onFocus={() => setUsed(true)}
        onKeyDown={onKeyDown}
        onPaste={(event) => takeFiles(event, event.clipboardData)}
        onDrop={(event) => takeFiles(event, event.dataTransfer)}
      />
      <div className="composer-bar">
        {pickers}
        <FilePicker multiple accept={IMAGE_TYPES.join()} onFiles={draft.attach}>
          {(open) => <IconButton small label="Attach images" icon={ImagePlus} onClick={open} />}
        </FilePicker>
        <SkillPicker folder={folder} chosen={draft.skills} onChange={draft.setSkills} />
        <ControlButtons controls={controls} agentName={agent} />
        <div className="composer-send">
          {busy && (
            <Select
              label="While busy"
              icon={ListEnd}
              options={WHEN_BUSY}
              value={whenBusy}
              onChange={(chosen) => setChoice({ runId: busy.runId, whenBusy: chosen })}
            />
          )}
          {busy?.stopButton}
          <Button small tone="primary" icon={ArrowUp} disabled={!draft.text.trim()} busy={draft.sending} onClick={send}>
            <span className="phone-hidden">Send</span>
          </Button>
        </div>
      </div>
    </div>
  );
}
