import { useMutation } from "@tanstack/react-query";
import { type ReactElement, type ReactNode, useState } from "react";
import type { Memory, MemoryOwner, MemoryType, ProfileEntry } from "../../../../src/protocol/memories.js";
import { client, refresh } from "../../api/client.js";
import { FormDialog } from "../../components/dialog.js";
import { Select, TextField } from "../../components/fields.js";
import { TYPE_OPTIONS } from "./labels.js";

const MAX_TEXT_LENGTH = 2000;
const MAX_KEY_LENGTH = 100;

interface ChangeProps {
  title: string;
  submitLabel: string;
  danger?: boolean;
  change(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

/** Makes one change, then reads the memories again. */
export function ChangeDialog({ change, ...rest }: ChangeProps): ReactElement {
  const action = useMutation({
    mutationFn: change,
    onSuccess() {
      void refresh("memories");
      rest.onClose();
    },
  });
  return <FormDialog {...rest} action={action} onSubmit={() => action.mutate()} />;
}

interface EditProps {
  owner: MemoryOwner;
  onClose(): void;
}

export function MemoryDialog({ owner, memory, onClose }: EditProps & { memory?: Memory }): ReactElement {
  const [content, setContent] = useState(memory?.content ?? "");
  const [type, setType] = useState<MemoryType>(memory?.type ?? "fact");
  const save = (): Promise<Memory> =>
    memory
      ? client.memories.update(memory.memoryId, { content, type })
      : client.memories.create({ ...owner, content, type });
  return (
    <ChangeDialog title={memory ? "Edit memory" : "New memory"} submitLabel="Save" change={save} onClose={onClose}>
      <TextField
        required
        label="Text"
        hint="One fact, in a sentence that makes sense on its own."
        rows={4}
        maxLength={MAX_TEXT_LENGTH}
        value={content}
        onChange={setContent}
      />
      <Select label="Type" options={TYPE_OPTIONS} value={type} onChange={setType} />
    </ChangeDialog>
  );
}

export function EntryDialog({ owner, entry, onClose }: EditProps & { entry?: ProfileEntry }): ReactElement {
  const [key, setKey] = useState(entry?.key ?? "");
  const [value, setValue] = useState(entry?.value ?? "");
  return (
    <ChangeDialog
      title={entry ? `Edit ${entry.key}` : "New profile entry"}
      submitLabel="Save"
      change={() => client.memories.updateProfile({ ...owner, key, value })}
      onClose={onClose}
    >
      {!entry && (
        <TextField
          required
          label="Key"
          placeholder="language"
          maxLength={MAX_KEY_LENGTH}
          value={key}
          onChange={setKey}
        />
      )}
      <TextField required label="Value" rows={2} maxLength={MAX_TEXT_LENGTH} value={value} onChange={setValue} />
    </ChangeDialog>
  );
}
