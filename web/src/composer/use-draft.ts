import { useIsMutating, useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { RunRequest } from "../../../src/client/index.js";
import { messageOf } from "../../../src/protocol/errors.js";
import { readTyped } from "../../../src/util/typed-controls.js";
import { useUnlessReconnected } from "../api/connection.js";
import { inWords } from "../api/refusals.js";
import { sendOnce } from "../api/send-once.js";
import { useKept } from "../lib/kept.js";
import { createStore, useStore } from "../lib/store.js";
import { readStored, useStored } from "../lib/stored.js";
import { type Attachment, MAX_IMAGES, toAttachment } from "./images.js";
import type { Controls } from "./use-controls.js";

export type Message = Omit<RunRequest, "threadId">;
export type Send = (message: Message, idempotencyKey: string) => Promise<unknown>;

export type Compact = (instructions: string | undefined) => Promise<unknown>;

export interface Draft {
  text: string;
  setText(text: string): void;
  skills: string[];
  setSkills(skills: string[]): void;
  attachments: Attachment[];
  attach(files: File[]): Promise<void>;
  detach(attachment: Attachment): void;
  send(whenBusy: Message["whenBusy"], onSent: () => void): void;
  sending: boolean;
  problem: string | undefined;
}

/** With no message, it asks for a summary. */
interface Sending {
  typed: string;
  message?: Message;
  instructions?: string | undefined;
}

/** Each draft's images. They are too large for the browser's storage, and last as long as the page. */
const attached = createStore<Record<string, Attachment[]>>({});

/** A message being written. It is cleared only once the server has it, and is never taken twice. */
export function useDraft(name: string, controls: Controls, deliver: Send, compact: Compact | undefined): Draft {
  const [text, setText] = useStored(`draft.${name}`);
  const chosen = useKept<{ skills: string[] }>(`skills.${name}`, { skills: [] });
  const { skills } = chosen.values;
  const attachments = useStore(attached)[name] ?? [];
  const [problem, setProblem] = useState<string>();

  function changeAttachments(change: (present: Attachment[]) => Attachment[]): void {
    attached.set({ ...attached.get(), [name]: change(attached.get()[name] ?? []) });
  }

  const mutationKey = ["send", name];
  // By its key, since it may have been sent before a look at another screen.
  const sending = useIsMutating({ mutationKey }) > 0;
  const delivery = useMutation({
    mutationKey,
    mutationFn: async ({ message, instructions }: Sending) =>
      message ? sendOnce(name, (key) => deliver(message, key)) : compact?.(instructions),
    onSuccess(_answer, { typed, message }) {
      // What was added while it was on its way begins the next draft.
      const now = readStored(`draft.${name}`);
      if (now.startsWith(typed)) setText(now.slice(typed.length));
      if (!message) return;
      chosen.forget();
      controls.forget();
      changeAttachments((present) => present.filter(({ image }) => !message.images?.includes(image)));
    },
  });
  const refusal = useUnlessReconnected(delivery.error);

  /** A problem was with the draft as it stood. */
  function edited(): void {
    setProblem(undefined);
    if (delivery.isError) delivery.reset();
  }

  function send(whenBusy: Message["whenBusy"], onSent: () => void): void {
    if (!text.trim() || sending) return;
    setProblem(undefined);
    const typed = readTyped(text, controls.values);
    if (typed.kind === "fault") return setProblem(typed.message);
    if (typed.kind === "compact") {
      if (!compact) return setProblem("There is no conversation yet to compact.");
      return delivery.mutate({ typed: text, instructions: typed.instructions }, { onSuccess: onSent });
    }
    controls.set(typed.controls);
    if (typed.prompt === undefined) return setText("");
    const message = {
      ...typed.controls,
      prompt: typed.prompt,
      whenBusy,
      followSkills: skills.length > 0 ? skills : undefined,
      images: attachments.length > 0 ? attachments.map(({ image }) => image) : undefined,
    };
    delivery.mutate({ typed: text, message }, { onSuccess: onSent });
  }

  async function attach(files: File[]): Promise<void> {
    const room = MAX_IMAGES - attachments.length;
    const results = await Promise.allSettled(files.slice(0, room).map(toAttachment));
    const problems = results.flatMap((result) => (result.status === "rejected" ? messageOf(result.reason) : []));
    if (files.length > room) problems.push(`A message can carry ${MAX_IMAGES} images at most.`);
    const added = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    changeAttachments((present) => [...present, ...added]);
    setProblem(problems.join("\n") || undefined);
  }

  return {
    text,
    setText(typed: string): void {
      edited();
      setText(typed);
    },
    skills,
    setSkills(ticked: string[]): void {
      edited();
      chosen.change({ skills: ticked });
    },
    attachments,
    attach,
    detach(gone: Attachment): void {
      edited();
      changeAttachments((present) => present.filter((each) => each !== gone));
    },
    send,
    sending,
    problem: problem ?? (refusal ? `${inWords(refusal)} Your draft is kept.` : undefined),
  };
}
