import { ChevronRight, Plus } from "lucide-react";
import type { ReactElement } from "react";
import { usePages } from "../../api/queries.js";
import { Allowed } from "../../components/allowed.js";
import { Badge } from "../../components/badge.js";
import { Choice } from "../../components/fields.js";
import { Page } from "../../components/page.js";
import { Loaded, MoreButton } from "../../components/states.js";
import { amendQuery, href, type ScreenProps } from "../../lib/router.js";
import { AGENTS, ENVIRONMENTS, type Kind, type Listed } from "./kinds.js";

function Row({ kind, item: { name, version, definition, archivedAt } }: { kind: Kind; item: Listed }): ReactElement {
  const { displayName, description } = definition ?? {};
  return (
    <a className="list-row" href={href([...kind.path, "edit"], { name })}>
      <div className="grow">
        <strong>{displayName ?? name}</strong>
        <small className="clamp">{[displayName && name, description].filter(Boolean).join(" · ")}</small>
      </div>
      {archivedAt && <Badge tone="warning">Archived</Badge>}
      {version ? <Badge tone="info">Version {version}</Badge> : <Badge>From the settings</Badge>}
      <ChevronRight />
    </a>
  );
}

export function DefinitionList({ kind, query }: { kind: Kind } & Pick<ScreenProps, "query">): ReactElement {
  const includeArchived = query.archived !== undefined;
  const list = usePages([`${kind.noun}s`, "pages", includeArchived], (cursor) =>
    kind.api.list({ cursor, includeArchived }),
  );
  const actions = (
    <Allowed to="admin" everywhere>
      <a className="button primary" href={href([...kind.path, "edit"])}>
        <Plus /> New {kind.noun}
      </a>
    </Allowed>
  );
  return (
    <Page title={kind.title} description={kind.description} actions={actions}>
      <div className="row">
        <nav className="tabs grow" aria-label="Agents and environments">
          {[AGENTS, ENVIRONMENTS].map((each) => (
            <a key={each.noun} href={href(each.path)} aria-current={each === kind ? "page" : undefined}>
              {each.title}
            </a>
          ))}
        </nav>
        <Choice
          label="Show archived"
          checked={includeArchived}
          onChange={(checked) => amendQuery({ archived: checked ? "yes" : undefined })}
        />
      </div>
      <Loaded query={list}>
        {(items) => (
          <div className="card rows">
            {items.map((item) => (
              <Row key={item.name} kind={kind} item={item} />
            ))}
          </div>
        )}
      </Loaded>
      <MoreButton query={list}>Show more</MoreButton>
    </Page>
  );
}
