import { useMutation, useQuery } from "@tanstack/react-query";
import { Bell, BellRing, Plus } from "lucide-react";
import { type ReactElement, useState } from "react";
import { client, refresh } from "../api/client.js";
import { Button } from "../components/button.js";
import { Page } from "../components/page.js";
import { EmptyState, Failure, Loaded, Notice } from "../components/states.js";
import { AddDialog } from "../notifications/add-dialog.js";
import { ChannelCard } from "../notifications/channel-card.js";
import { canPush, subscribe } from "../notifications/push.js";

export default function Notifications(): ReactElement {
  const channels = useQuery({ queryKey: ["channels"], queryFn: async () => (await client.notifications.list()).items });
  const push = useMutation({ mutationFn: subscribe, onSuccess: () => refresh("channels") });
  const [adding, setAdding] = useState<"slack" | "ntfy">();
  const actions = (
    <>
      {canPush && (
        <Button tone="primary" icon={BellRing} busy={push.isPending} onClick={() => push.mutate()}>
          Notify this browser
        </Button>
      )}
      <Button icon={Plus} onClick={() => setAdding("slack")}>
        Add Slack
      </Button>
      <Button icon={Plus} onClick={() => setAdding("ntfy")}>
        Add ntfy
      </Button>
    </>
  );
  return (
    <Page title="Notifications" description="Where you hear of work while the console is closed." actions={actions}>
      {!canPush && (
        <Notice>
          This browser cannot be notified here. That takes HTTPS, and on an iPhone or iPad, adding Longrein to the Home
          Screen first.
        </Notice>
      )}
      <Failure error={push.error} />
      {channels.data?.length === 0 && (
        <EmptyState icon={Bell} title="Nothing notifies you yet">
          A message names the agent, the workspace and the tool. It never holds a prompt, a command or a file.
        </EmptyState>
      )}
      <Loaded query={channels}>
        {(all) => all.map((each) => <ChannelCard key={each.channelId} channel={each} />)}
      </Loaded>
      {adding && <AddDialog kind={adding} onClose={() => setAdding(undefined)} />}
    </Page>
  );
}
