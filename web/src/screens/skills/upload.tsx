import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { type ReactElement, useState } from "react";
import { client, refresh } from "../../api/client.js";
import { Button } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { Choice } from "../../components/fields.js";
import { FilePicker } from "../../components/file-picker.js";
import { toast } from "../../components/toasts.js";
import { baseName } from "../../lib/format.js";

function UploadDialog({ zip, workspace, onClose }: { zip: File; workspace?: string; onClose(): void }): ReactElement {
  const [replace, setReplace] = useState(false);
  const upload = useMutation({
    mutationFn: () =>
      client.skills.upload(zip, { workingDirectory: workspace, name: zip.name.replace(/\.\w+$/, ""), replace }),
    onSuccess({ name }) {
      toast(`${name} is installed.`);
      void refresh("skills");
      onClose();
    },
  });
  return (
    <FormDialog title="Upload a skill" submitLabel="Install" action={upload} onSubmit={upload.mutate} onClose={onClose}>
      <p>
        The skill in <strong>{zip.name}</strong> will be installed for{" "}
        {workspace ? baseName(workspace) : "every workspace"}.
      </p>
      <Choice label="Replace a skill of the same name" checked={replace} onChange={setReplace} />
    </FormDialog>
  );
}

export function UploadSkill({ workspace }: { workspace?: string }): ReactElement {
  const [zip, setZip] = useState<File>();
  return (
    <>
      <FilePicker accept=".zip,.skill,application/zip" onFiles={([file]) => setZip(file)}>
        {(open) => (
          <Button icon={Upload} onClick={open}>
            Upload a zip
          </Button>
        )}
      </FilePicker>
      {zip && <UploadDialog zip={zip} workspace={workspace} onClose={() => setZip(undefined)} />}
    </>
  );
}
