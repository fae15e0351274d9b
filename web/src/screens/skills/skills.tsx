import { ChevronRight, Plus, Sparkles } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { SkillList } from "../../../../src/client/index.js";
import { useSkills } from "../../api/queries.js";
import { Allowed } from "../../components/allowed.js";
import { Badge } from "../../components/badge.js";
import { Page } from "../../components/page.js";
import { WorkspacePicker } from "../../components/pickers.js";
import { EmptyState, Loaded, Notice } from "../../components/states.js";
import { baseName, relativeTo } from "../../lib/format.js";
import { href, navigate, type ScreenProps } from "../../lib/router.js";
import { UploadSkill } from "./upload.js";

function MendLink({ file, workspace }: { file: string; workspace?: string }): ReactNode {
  // A problem may be with a folder, which has no text to mend.
  if (baseName(file).toLowerCase() !== "skill.md") return null;
  return (
    <Allowed to="admin" everywhere={relativeTo(workspace ?? "", file) === file}>
      <a className="button plain small" href={href(["skills", "mend"], { file, workspace })}>
        Mend
      </a>
    </Allowed>
  );
}

function List({ list: { items, problems }, workspace }: { list: SkillList; workspace?: string }): ReactElement {
  return (
    <>
      {problems.map(({ file, line, severity, message }) => (
        <Notice
          key={`${file}:${line}:${message}`}
          tone={severity === "error" ? "danger" : "warning"}
          action={<MendLink file={file} workspace={workspace} />}
        >
          {severity === "error" && <strong>Not loaded. </strong>}
          {message}
          <code className="block muted">
            {relativeTo(workspace ?? "", file)}:{line}
          </code>
        </Notice>
      ))}
      {items.length === 0 ? (
        <EmptyState icon={Sparkles} title="No skills yet">
          <Allowed to="admin" everywhere={!workspace} otherwise="An admin can add one here.">
            Write one, or upload a zip that holds a SKILL.md.
          </Allowed>
        </EmptyState>
      ) : (
        <div className="card rows">
          {items
            .toSorted((a, b) => Number(a.builtIn ?? false) - Number(b.builtIn ?? false))
            .map(({ name, description, scope, builtIn, plugin }) => (
              <a key={name} className="list-row" href={href(["skills", "edit"], { name, workspace })}>
                <div className="grow">
                  <strong>{name}</strong>
                  <small className="clamp">{description}</small>
                </div>
                {scope === "workspace" && <Badge tone="info">Workspace</Badge>}
                {builtIn && <Badge>Built in</Badge>}
                {plugin && <Badge>Plugin</Badge>}
                <ChevronRight />
              </a>
            ))}
        </div>
      )}
    </>
  );
}

export default function Skills({ query: { workspace } }: ScreenProps): ReactElement {
  const skills = useSkills(workspace);
  const actions = (
    <Allowed to="admin" everywhere={!workspace}>
      <UploadSkill workspace={workspace} />
      <a className="button primary" href={href(["skills", "edit"], { workspace })}>
        <Plus /> New skill
      </a>
    </Allowed>
  );
  return (
    <Page title="Skills" description="Instructions that an agent loads when a task calls for them." actions={actions}>
      <div className="filters">
        <WorkspacePicker
          none="None: global skills only"
          value={workspace ?? ""}
          onChange={(path) => navigate(href(["skills"], { workspace: path }))}
        />
      </div>
      <Loaded query={skills}>{(list) => <List list={list} workspace={workspace} />}</Loaded>
    </Page>
  );
}
