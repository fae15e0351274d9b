import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import type { RunRequest } from "../../../src/client/index.js";
import { messageOf } from "../../../src/protocol/errors.js";
import { createStore, type Store, useStore } from "../lib/store.js";
import { readStored, writeStored } from "../lib/stored.js";
import { type Attachment, MAX_IMAGES, toAttachment } from "./images.js";

export type Message = Omit<RunRequest, "threadId">;
export type Send = (message: Message, idempotencyKey: string) => Promise<unknown>;

export interface Draft {
  text: string;
  setText(text: string): void;
  skills: string[];
  setSkills(skills: string[]): void;
  attachments: Attachment[];
  attach(files: File[]): Promise<void>;
  detach(attachment: Attachment): void;
  send(whenBusy: Message["whenBusy"]): void;
  sending: boolean;
  problem: string | undefined;
}

interface Contents {
  text: string;
  skills: string[];
  attachments: Attachment[];
}

/** Outside React, so that a look at another screen loses nothing, even while the draft is being sent. */
const drafts = new Map<string, Store<Contents>>();

function draftNamed(name: string): Store<Contents> {
  const draft =
    drafts.get(name) ?? createStore<Contents>({ text: readStored(`draft.${name}`), skills: [], attachments: [] });
  drafts.set(name, draft);
  return draft;
}

/** A message being written. It is cleared only once the server has it, and its text outlives a reload. */
export function useDraft(name: string, deliver: Send): Draft {
  const draft = draftNamed(name);
  const { text, skills, attachments } = useStore(draft);
  const [problem, setProblem] = useState<string>();
  // Sending the same draft again reuses its key, in case the first try arrived and only its answer was lost.
  const attempt = useRef({ content: "", key: "" });

  function change(changes: Partial<Contents>): void {
    if (changes.text !== undefined) writeStored(`draft.${name}`, changes.text);
    draft.set({ ...draft.get(), ...changes });
  }

  const sending = useMutation({
    mutationFn: (message: Message) => deliver(message, attempt.current.key),
    onSuccess(_answer, { prompt, images }) {
      attempt.current.content = "";
      // What was added while it was on its way begins the next draft.
      const now = draft.get();
      change({
        text: now.text.startsWith(prompt) ? now.text.slice(prompt.length) : now.text,
        skills: [],
        attachments: now.attachments.filter(({ image }) => !images?.includes(image)),
      });
    },
    onError: (error) => setProblem(`${error.message} Your draft is kept.`),
  });

  function send(whenBusy: Message["whenBusy"]): void {
    if (!text.trim() || sending.isPending) return;
    const content = JSON.stringify([text, skills, attachments.map(({ id }) => id), whenBusy]);
    if (attempt.current.content !== content) {
      attempt.current = { content, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    setProblem(undefined);
    sending.mutate({
      prompt: text,
      whenBusy,
      skills: skills.length > 0 ? skills : undefined,
      images: attachments.length > 0 ? attachments.map(({ image }) => image) : undefined,
    });
  }

  async function attach(files: File[]): Promise<void> {
    const room = MAX_IMAGES - attachments.length;
    const results = await Promise.allSettled(files.slice(0, room).map(toAttachment));
    const problems = results.flatMap((result) => (result.status === "rejected" ? messageOf(result.reason) : []));
    if (files.length > room) problems.push(`A message can carry ${MAX_IMAGES} images at most.`);
    const added = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    change({ attachments: [...draft.get().attachments, ...added] });
    setProblem(problems.join("\n") || undefined);
  }

  return {
    text,
    setText: (typed) => change({ text: typed }),
    skills,
    setSkills: (chosen) => change({ skills: chosen }),
    attachments,
    attach,
    detach: (gone) => change({ attachments: attachments.filter((each) => each !== gone) }),
    send,
    sending: sending.isPending,
    problem,
  };
}
