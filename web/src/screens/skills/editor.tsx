import { useMutation, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { SkillDetail } from "../../../../src/client/index.js";
import { client } from "../../api/client.js";
import { useMay } from "../../api/rights.js";
import { Button } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { EditForm } from "../../components/edit-form.js";
import { TextField } from "../../components/fields.js";
import { Page } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { Markdown } from "../../content/markdown.js";
import { href, type ScreenProps } from "../../lib/router.js";
import { leave } from "./leave.js";

interface FormProps {
  /** Absent for a new skill. */
  skill?: SkillDetail;
  workspace: string | undefined;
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
  const scope: SkillDetail["scope"] = skill?.scope ?? (workspace ? "workspace" : "global");
  const saved = {
    name: skill?.name ?? "",
    description: skill?.description ?? "",
    instructions: skill?.instructions ?? "",
  };
  async function save({ name, ...texts }: typeof saved, ifVersion: string | undefined): Promise<string> {
    const request = { ...texts, scope, ifVersion, ifAbsent: !skill };
    return `${(await client.skills.save(name.trim(), request, { workingDirectory: workspace })).name} is saved.`;
  }
  return (
    <EditForm
      name={`skill.${JSON.stringify([scope === "workspace" ? workspace : "", skill?.name])}`}
      noun="skill"
      stale={{ code: "skill_stale", queryKey: "skill" }}
      onSaved={(message) => leave(message, workspace)}
      saved={saved}
      version={skill?.version}
      fieldOf={{ skill_exists: "name", skill_too_large: "instructions" }}
      save={save}
    >
      {(field) => (
        <>
          {!skill && <TextField required mono label="Name" hint="Letters, digits and hyphens." {...field("name")} />}
          <TextField
            required
            label="Description"
            hint="What it does and when to use it. The agent chooses a skill by this alone."
            rows={3}
            {...field("description")}
          />
          <TextField mono label="Instructions" hint="Markdown." rows={12} {...field("instructions")} />
        </>
      )}
    </EditForm>
  );
}

function SkillText({ skill }: { skill: SkillDetail }): ReactElement {
  return (
    <>
      <p>{skill.description}</p>
      <div className="card padded">
        <Markdown text={skill.instructions} />
      </div>
    </>
  );
}

export default function SkillEditor({ query: { name, workspace } }: ScreenProps): ReactElement {
  const existing = useQuery({
    queryKey: ["skill", workspace, name],
    queryFn: () => client.skills.get(name ?? "", { workingDirectory: workspace }),
    enabled: name !== undefined,
    // An edit must never begin from an older version.
    gcTime: 0,
  });
  const skill = existing.data;
  const local = skill ? skill.scope === "workspace" : workspace !== undefined;
  const mayChange = useMay("admin", { everywhere: !local }) && !skill?.plugin;
  const builtIn = mayChange ? "Built in. Saving makes a copy, which replaces it in every workspace." : "Built in.";
  const shared = skill?.plugin ? `From the plugin ${skill.plugin}. Change it there.` : "For every workspace.";
  return (
    <Page
      title={name ?? "New skill"}
      description={skill?.builtIn ? builtIn : local ? "Only for this workspace." : shared}
      back={{ href: href(["skills"], { workspace }), label: "Skills" }}
      actions={mayChange && skill && !skill.builtIn && <DeleteSkill skill={skill} workspace={workspace} />}
    >
      {name === undefined ? (
        mayChange ? (
          <SkillForm workspace={workspace} />
        ) : (
          <Notice>Your token may not add a skill here.</Notice>
        )
      ) : (
        <Loaded query={existing}>
          {(loaded) =>
            mayChange ? <SkillForm key={name} skill={loaded} workspace={workspace} /> : <SkillText skill={loaded} />
          }
        </Loaded>
      )}
    </Page>
  );
}
