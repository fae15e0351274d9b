import { useMutation } from "@tanstack/react-query";
import { Send, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { NotificationChannel } from "../../../src/client/index.js";
import { client, refresh } from "../api/client.js";
import { Button, IconButton } from "../components/button.js";
import { Choice, toggled } from "../components/fields.js";
import { Notice } from "../components/states.js";
import { toast, toastError } from "../components/toasts.js";

type Choices = Pick<NotificationChannel, "events" | "about">;

const EVENTS = [
  ["needs_you", "Needs you"],
  ["finished", "Finished"],
  ["failed", "Failed"],
] as const;

export function ChannelCard({ channel }: { channel: NotificationChannel }): ReactElement {
  const { channelId, name, host, failure } = channel;
  const [{ events, about }, setChoices] = useState<Choices>(channel);
  const settled = { onError: toastError, onSettled: () => refresh("channels") };
  const update = useMutation({
    ...settled,
    // In turn, so that the last click is the one that stays.
    scope: { id: channelId },
    mutationFn: (choices: Choices) => client.notifications.update(channelId, choices),
    onError(error) {
      toastError(error);
      setChoices(channel);
    },
  });
  const test = useMutation({
    ...settled,
    mutationFn: () => client.notifications.test(channelId),
    onSuccess: () => toast("The test was sent."),
  });
  const remove = useMutation({ ...settled, mutationFn: () => client.notifications.remove(channelId) });

  function choose(change: Partial<Choices>): void {
    setChoices({ events, about, ...change });
    update.mutate({ events, about, ...change });
  }
  return (
    <section className="card padded stack" aria-label={name}>
      <div className="row">
        <span className="grow truncate">
          <strong>{name}</strong> <small>{host}</small>
        </span>
        <Button small icon={Send} busy={test.isPending} onClick={() => test.mutate()}>
          Send a test
        </Button>
        <IconButton small label="Remove" icon={Trash2} busy={remove.isPending} onClick={() => remove.mutate()} />
      </div>
      {failure && <Notice tone="danger">The last message did not arrive: {failure}</Notice>}
      <div className="row">
        {EVENTS.map(([event, label]) => (
          <Choice
            key={event}
            label={label}
            checked={events.includes(event)}
            onChange={(wanted) => choose({ events: toggled(events, event, wanted) })}
          />
        ))}
      </div>
      <Choice
        label="Other people's work too"
        hint="All that you may see or answer, and not only what you started or what is left to you."
        checked={about === "all"}
        onChange={(all) => choose({ about: all ? "all" : "mine" })}
      />
    </section>
  );
}
