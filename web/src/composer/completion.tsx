import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ComponentProps, type KeyboardEvent, type ReactNode, type RefObject, useId, useState } from "react";
import { flushSync } from "react-dom";
import {
  CONTROL_COMMANDS,
  type Completable,
  commandsMatching,
  completableAt,
  mentionOf,
} from "../../../src/util/typed-controls.js";
import { client } from "../api/client.js";
import { useSettled } from "../lib/hooks.js";

const FIND_AFTER_MS = 100;

interface Choice {
  /** What takes the word's place. */
  insert: string;
  label: string;
  hint?: string;
}

export interface Completion {
  list: ReactNode;
  /** For the message box. */
  props: ComponentProps<"textarea">;
  /** Whether the key was meant for the list. */
  takes(event: KeyboardEvent): boolean;
}

function useChoices(folder: string | undefined, at: Completable | undefined): Choice[] {
  const workingDirectory = folder ?? "";
  const commands = useQuery({
    queryKey: ["commands", folder],
    queryFn: async () => (await client.commands.list({ workingDirectory })).items,
    enabled: Boolean(folder) && at?.kind === "command",
  });
  const sought = useSettled(at?.kind === "file" ? at.text : undefined, FIND_AFTER_MS);
  const files = useQuery({
    queryKey: ["find", folder, sought],
    queryFn: async () => (sought === undefined ? [] : (await client.workspaces.find(workingDirectory, sought)).paths),
    enabled: Boolean(folder),
    placeholderData: keepPreviousData,
  });
  if (!at) return [];
  if (at.kind === "file") return (files.data ?? []).map((path) => ({ insert: mentionOf(path), label: path }));
  return commandsMatching(at.text, CONTROL_COMMANDS, commands.data ?? []).map(
    ({ name, argumentHint, description }) => ({
      insert: `/${name} `,
      label: `/${name} ${argumentHint ?? ""}`,
      hint: description,
    }),
  );
}

/** Offers the `/commands` or the `@paths` that fit the word before the caret. */
export function useCompletion(
  box: RefObject<HTMLTextAreaElement | null>,
  folder: string | undefined,
  { text, setText }: { text: string; setText(text: string): void },
): Completion {
  const id = useId();
  const [caret, setCaret] = useState<number>();
  const before = text.slice(0, caret ?? 0);
  // Both are for the text as it stood, so that typing on starts afresh.
  const [moved, setMoved] = useState({ before: "", index: 0 });
  const [dismissed, setDismissed] = useState<string>();
  const at = dismissed === before ? undefined : completableAt(before);
  const choices = useChoices(folder, at);
  const index = moved.before === before ? Math.min(moved.index, choices.length - 1) : 0;
  const active = choices[index];

  function choose({ insert }: Choice): void {
    const head = before.slice(0, before.length - (at?.word.length ?? 0)) + insert;
    flushSync(() => {
      setText(head + text.slice(before.length).replace(/^\S* ?/, ""));
      setCaret(head.length);
    });
    box.current?.setSelectionRange(head.length, head.length);
  }

  function takes(event: KeyboardEvent): boolean {
    const { key, shiftKey } = event;
    if (!active || shiftKey || event.nativeEvent.isComposing) return false;
    if (key === "ArrowDown" || key === "ArrowUp") {
      const next = (index + (key === "ArrowUp" ? choices.length - 1 : 1)) % choices.length;
      setMoved({ before, index: next });
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    } else if (key === "Escape") setDismissed(before);
    // Enter sends a word that is whole already.
    else if (key === "Tab" || (key === "Enter" && active.insert.trim() !== at?.word)) choose(active);
    else return false;
    event.preventDefault();
    return true;
  }

  const list = active && (
    <div
      id={id}
      className="completions"
      role="listbox"
      aria-label={at?.kind === "file" ? "Files" : "Commands"}
      tabIndex={0}
    >
      {choices.map((choice, place) => (
        <div
          key={choice.insert}
          id={`${id}-${place}`}
          role="option"
          tabIndex={-1}
          aria-selected={place === index}
          onMouseDown={(event) => {
            // The focus stays in the message box.
            event.preventDefault();
            choose(choice);
          }}
        >
          <code className="truncate">{choice.label}</code>
          {choice.hint && <span className="truncate">{choice.hint}</span>}
        </div>
      ))}
    </div>
  );
  return {
    list,
    takes,
    props: {
      "aria-autocomplete": "list",
      "aria-controls": active && id,
      "aria-activedescendant": active && `${id}-${index}`,
      onInput: ({ currentTarget }) => setCaret(currentTarget.selectionEnd),
      onSelect: ({ currentTarget }) => setCaret(currentTarget.selectionEnd),
      onBlur: () => setCaret(undefined),
    },
  };
}
