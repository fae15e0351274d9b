import { useMutation } from "@tanstack/react-query";
import { Lock, Users } from "lucide-react";
import { type ReactNode, useState } from "react";
import { refresh } from "../api/client.js";
import { useInfo } from "../api/queries.js";
import { useMay } from "../api/rights.js";
import { Badge } from "./badge.js";
import { Button } from "./button.js";
import { FormDialog } from "./dialog.js";

interface SharingProps {
  /** A thread or a flow run. */
  of: { owner: string | null; ownerId: string | null; shared: boolean };
  share(shared: boolean): Promise<unknown>;
}

/** Says whose it is and who sees it, and lets those who may change that. A token's work is everyone's, and shows nothing. */
export function Sharing({ of: { owner, ownerId, shared }, share }: SharingProps): ReactNode {
  const [asking, setAsking] = useState(false);
  const isMine = useInfo().data?.caller.person?.personId === ownerId;
  const mayChange = useMay(isMine ? "run" : "admin");
  const change = useMutation({
    mutationFn: () => share(!shared),
    onSuccess() {
      for (const key of ["thread", "flow-runs"]) void refresh(key);
      setAsking(false);
    },
  });
  if (ownerId === null) return null;
  const icon = shared ? Users : Lock;
  const label = isMine ? (shared ? "Shared" : "Private") : `${shared ? "Shared by" : "Private to"} ${owner}`;
  const text = <span className="truncate">{label}</span>;
  if (!mayChange) return <Badge icon={icon}>{text}</Badge>;
  return (
    <>
      <Button small tone="quiet" className="sharing" icon={icon} onClick={() => setAsking(true)}>
        {text}
      </Button>
      {asking && (
        <FormDialog
          title={shared ? "Stop sharing?" : "Share with the team?"}
          submitLabel={shared ? "Make private" : "Share"}
          action={change}
          onSubmit={change.mutate}
          onClose={() => setAsking(false)}
        >
          <p>
            {shared
              ? "Other signed-in people will no longer see it, except while it waits for an answer that they may give. Forks that they have made stay theirs."
              : "Everyone with access to this agent and workspace will see all of it. Those who may start runs can go on with it, with the owner's memories and credentials, or delete it."}
          </p>
        </FormDialog>
      )}
    </>
  );
}
