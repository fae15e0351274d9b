import { useMutation, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { SkillDetail } from "../../../../src/client/index.js";
import { client, refresh } from "../../api/client.js";
import { useSkills } from "../../api/queries.js";
import { Button } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { TextField } from "../../components/fields.js";
import { Page } from "../../components/page.js";
import { Failure, Loaded } from "../../components/states.js";
import { toast } from "../../components/toasts.js";
import { href, navigate, type ScreenProps } from "../../lib/router.js";

interface FormProps {
  /** Absent for a new skill. */
  skill?: SkillDetail;
  workspace: string | undefined;
}

function leave(message: string, workspace: string | undefined): void {
  toast(message);
  void refresh("skills");
  navigate(href(["skills"], { workspace }));
}

function DeleteSkill({ skill: { name, scope }, workspace }: Required<FormProps>): ReactElement {
  const [asking, setAsking] = useState(false);
  const remove = useMutation({
    mutationFn: () => client.skills.delete(name, { workingDirectory: workspace, scope }),
    onSuccess: () => leave(`${name} is deleted.`, workspace),
  });
  return (
    <>
      <Button icon={Trash2} onClick={() => setAsking(true)}>
        Delete
      </Button>
      {asking && (
        <FormDialog
          danger
          title={`Delete ${name}?`}
          submitLabel="Delete"
          action={remove}
          onSubmit={remove.mutate}
          onClose={() => setAsking(false)}
        >
          <p>Its folder is deleted for good. If it replaced another skill of the same name, that one applies again.</p>
        </FormDialog>
      )}
    </>
  );
}

function SkillForm({ skill, workspace }: FormProps): ReactElement {
  const [name, setName] = useState(skill?.name ?? "");
  const [description, setDescription] = useState(skill?.description ?? "");
  const [instructions, setInstructions] = useState(skill?.instructions ?? "");
  const scope = skill?.scope ?? (workspace ? "workspace" : "global");
  const others = useSkills(workspace).data?.items;
  // Saving under a name that exists is an edit, which is not what "New skill" promises.
  const taken = !skill && others?.some((other) => other.name === name.trim() && other.scope === scope);
  const save = useMutation({
    mutationFn: () =>
      client.skills.save(name.trim(), { description, instructions, scope }, { workingDirectory: workspace }),
    onSuccess: (saved) => leave(`${saved.name} is saved.`, workspace),
  });
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      {!skill && (
        <TextField
          required
          mono
          label="Name"
          hint={taken ? "A skill has this name already. Choose another." : "Lower-case letters, digits and hyphens."}
          value={name}
          onChange={setName}
        />
      )}
      <TextField
        required
        label="Description"
        hint="What it does and when to use it. The agent chooses a skill by this alone."
        rows={3}
        value={description}
        onChange={setDescription}
      />
      <TextField mono label="Instructions" hint="Markdown." rows={12} value={instructions} onChange={setInstructions} />
      <Failure error={save.error} />
      <div className="row end">
        <Button type="submit" tone="primary" disabled={taken} busy={save.isPending}>
          Save
        </Button>
      </div>
    </form>
  );
}

export default function SkillEditor({ query: { name, workspace } }: ScreenProps): ReactElement {
  const existing = useQuery({
    queryKey: ["skill", workspace, name],
    queryFn: () => client.skills.get(name ?? "", { workingDirectory: workspace }),
    enabled: name !== undefined,
    // The form copies it once, so it must never begin from an older version.
    gcTime: 0,
  });
  const skill = existing.data;
  const local = skill ? skill.scope === "workspace" : workspace !== undefined;
  return (
    <Page
      title={name ?? "New skill"}
      description={local ? "Only for this workspace." : "For every workspace."}
      back={{ href: href(["skills"], { workspace }), label: "Skills" }}
      actions={skill && <DeleteSkill skill={skill} workspace={workspace} />}
    >
      {name === undefined ? (
        <SkillForm workspace={workspace} />
      ) : (
        <Loaded query={existing}>{(loaded) => <SkillForm key={name} skill={loaded} workspace={workspace} />}</Loaded>
      )}
    </Page>
  );
}
