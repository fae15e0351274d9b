import { useMutation } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import { client, refresh } from "../api/client.js";
import { FormDialog } from "../components/dialog.js";
import { TextField } from "../components/fields.js";
import { consoleUrl } from "./push.js";

const SERVICES = {
  slack: {
    title: "Add Slack",
    label: "Webhook address",
    hint: "Make an incoming webhook in Slack, and paste its address.",
  },
  ntfy: {
    title: "Add ntfy",
    label: "Topic address",
    hint: "Such as https://ntfy.sh/ and a name that is hard to guess.",
  },
};

export function AddDialog({ kind, onClose }: { kind: keyof typeof SERVICES; onClose(): void }): ReactElement {
  const [url, setUrl] = useState("");
  const [token, setToken] = useState("");
  const { title, label, hint } = SERVICES[kind];
  const add = useMutation({
    mutationFn() {
      const common = { url: url.trim(), consoleUrl };
      return client.notifications.add(
        kind === "ntfy" ? { kind, ...common, token: token || undefined } : { kind, ...common },
      );
    },
    onSuccess: () => refresh("channels").then(onClose),
  });
  return (
    <FormDialog
      title={title}
      submitLabel="Add"
      action={add}
      fieldOf={{ address_refused: "url" }}
      onSubmit={() => add.mutate()}
      onClose={onClose}
    >
      <TextField required mono name="url" label={label} hint={hint} value={url} onChange={setUrl} />
      {kind === "ntfy" && (
        <TextField
          name="token"
          type="password"
          label="Access token"
          hint="If the topic needs one."
          value={token}
          onChange={setToken}
        />
      )}
    </FormDialog>
  );
}
