import { useMutation } from "@tanstack/react-query";
import { FoldVertical } from "lucide-react";
import { type ReactElement, useState } from "react";
import { client, refreshThread } from "../../api/client.js";
import { IconButton } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { TextField } from "../../components/fields.js";
import { useKept } from "../../lib/kept.js";
import { navigate, threadHref } from "../../lib/router.js";

const TITLE = "Compact the conversation";

function CompactDialog({ threadId, onClose }: { threadId: string; onClose(): void }): ReactElement {
  const kept = useKept(`compact.${threadId}`, { instructions: "" });
  const compact = useMutation({
    mutationFn: () => client.threads.compact(threadId, kept.values),
    onSuccess(): void {
      kept.forget();
      refreshThread(threadId);
      navigate(threadHref(threadId));
      onClose();
    },
  });
  return (
    <FormDialog
      title={TITLE}
      submitLabel="Compact"
      action={compact}
      kept={kept}
      onSubmit={() => compact.mutate()}
      onClose={onClose}
    >
      <p className="muted">
        The agent goes on from a summary, which frees context. Its instructions and skills still hold, and you keep the
        whole history.
      </p>
      <TextField
        label="What the summary should keep (optional)"
        rows={3}
        maxLength={10_000}
        {...kept.field("instructions")}
      />
    </FormDialog>
  );
}

export function CompactButton({ threadId }: { threadId: string }): ReactElement {
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton small label={TITLE} icon={FoldVertical} onClick={() => setOpen(true)} />
      {open && <CompactDialog threadId={threadId} onClose={() => setOpen(false)} />}
    </>
  );
}
