import { useQuery } from "@tanstack/react-query";
import type { ReactElement } from "react";
import { client } from "../../api/client.js";
import { useSkills } from "../../api/queries.js";
import { EditForm } from "../../components/edit-form.js";
import { TextField } from "../../components/fields.js";
import { Page } from "../../components/page.js";
import { Loaded } from "../../components/states.js";
import { relativeTo } from "../../lib/format.js";
import { href, type ScreenProps } from "../../lib/router.js";
import { leave } from "./leave.js";

/** A SKILL.md as it is written, for one that does not load. */
export default function MendSkill({ query: { file = "", workspace } }: ScreenProps): ReactElement {
  const place = { file, workingDirectory: workspace };
  const source = useQuery({ queryKey: ["skill", place], queryFn: () => client.skills.readFile(place), gcTime: 0 });
  const problem = useSkills(workspace).data?.problems.find((each) => each.file === file);
  async function save({ text }: { text: string }, ifVersion: string | undefined): Promise<string> {
    await client.skills.saveFile(place, { text, ifVersion });
    return "The file is saved.";
  }
  return (
    <Page
      title="Mend a skill"
      description={relativeTo(workspace ?? "", file)}
      back={{ href: href(["skills"], { workspace }), label: "Skills" }}
    >
      <Loaded query={source}>
        {({ text, version }) => (
          <EditForm
            name={`skill-file.${file}`}
            noun="skill"
            stale={{ code: "skill_stale", queryKey: "skill" }}
            onSaved={(message) => leave(message, workspace)}
            saved={{ text }}
            version={version}
            fieldOf={{ skill_invalid: "text", skill_too_large: "text" }}
            save={save}
          >
            {(field) => (
              <TextField
                mono
                label="SKILL.md"
                rows={18}
                hint={problem && `As it is saved, line ${problem.line}: ${problem.message}`}
                {...field("text")}
              />
            )}
          </EditForm>
        )}
      </Loaded>
    </Page>
  );
}
