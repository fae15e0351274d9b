import { useMutation, useQuery } from "@tanstack/react-query";
import { Archive, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import { queryClient, refresh } from "../../api/client.js";
import { useMay } from "../../api/rights.js";
import { Button } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { EditForm } from "../../components/edit-form.js";
import { TextField } from "../../components/fields.js";
import { Page } from "../../components/page.js";
import { Loaded, Notice } from "../../components/states.js";
import { toast } from "../../components/toasts.js";
import { JsonBlock } from "../../content/code.js";
import { useKept } from "../../lib/kept.js";
import { href, navigate, type ScreenProps } from "../../lib/router.js";
import { type Draft, draftOf, fieldsOf } from "./draft.js";
import type { Kind, Listed } from "./kinds.js";
import { TryIt } from "./try-it.js";
import { Versions } from "./versions.js";

const ENDINGS = {
  archive: {
    label: "Archive",
    icon: Archive,
    effect: "No new thread can use it, and it can no longer be changed. This is for good.",
  },
  delete: { label: "Delete", icon: Trash2, effect: "All its versions are deleted for good." },
};

function EndButton({ kind, name, how }: { kind: Kind; name: string; how: keyof typeof ENDINGS }): ReactElement {
  const { label, icon, effect } = ENDINGS[how];
  const [asking, setAsking] = useState(false);
  const end = useMutation({
    mutationFn: async () => void (await kind.api[how](name)),
    onSuccess() {
      toast(`${name} is ${how}d.`);
      navigate(href(kind.path));
      void refresh(`${kind.noun}s`);
    },
  });
  return (
    <>
      <Button icon={icon} onClick={() => setAsking(true)}>
        {label}
      </Button>
      {asking && (
        <FormDialog
          danger
          title={`${label} ${name}?`}
          submitLabel={label}
          action={end}
          onSubmit={end.mutate}
          onClose={() => setAsking(false)}
        >
          <p>{effect} The threads that have it go on as they are.</p>
        </FormDialog>
      )}
    </>
  );
}

interface FormProps {
  kind: Kind;
  /** Absent for a new one. */
  stored?: Listed;
}

function DefinitionForm({ kind, stored }: FormProps): ReactElement {
  const specs = kind.fields.flat();
  const draftName = `${kind.noun}.${stored?.name ?? ""}`;
  const saved = draftOf(specs, stored?.name ?? "", stored?.definition ?? {});
  const draft = useKept(draftName, saved);
  const unsaved = kind.noun === "agent" && (draft.changed || !stored) ? () => fieldsOf(specs, draft.values) : undefined;

  async function save(values: Draft, ifVersion: string | undefined): Promise<string> {
    const fields = fieldsOf(specs, values);
    const latest = await (stored
      ? kind.api.update(stored.name, { ...fields, expectedVersion: Number(ifVersion) })
      : kind.api.create({ ...fields, name: values.name.trim() }));
    const { name, version } = latest;
    queryClient.setQueryData([`${kind.noun}s`, "one", name], latest);
    void refresh(`${kind.noun}s`);
    if (!stored) navigate(href([...kind.path, "edit"], { name }));
    return `${name} is saved, as version ${version}.`;
  }
  return (
    <>
      <EditForm
        name={draftName}
        noun={kind.noun}
        saved={saved}
        version={stored?.version?.toString()}
        stale={{ code: "version_conflict", queryKey: `${kind.noun}s` }}
        fieldOf={{ [`${kind.noun}_exists`]: "name", unknown_environment: "environment" }}
        save={save}
        onSaved={toast}
      >
        {(field) => (
          <>
            {!stored && (
              <TextField
                required
                mono
                label="Name"
                hint="Letters, digits, dots, - and _. It cannot be changed."
                {...field("name")}
              />
            )}
            {kind.fields.map((row) => (
              <div key={row[0]?.name} className="field-row">
                {row.map(({ name, as, ...look }) => (
                  <TextField key={name} {...look} {...field(name)} />
                ))}
              </div>
            ))}
            <TextField
              mono
              label="Other fields"
              rows={Math.min(16, draft.values.others.split("\n").length + 1)}
              hint={`A JSON object, with such fields as ${kind.others}. Keep secrets in a vault.`}
              {...field("others")}
            />
          </>
        )}
      </EditForm>
      {(stored || unsaved) && <TryIt kind={kind} name={stored?.name} unsaved={unsaved} />}
    </>
  );
}

function Existing({ kind, item, mayChange }: { kind: Kind; item: Listed; mayChange: boolean }): ReactElement {
  const { name, version, definition, archivedAt, ...inEffect } = item;
  const isOpen = mayChange && version !== undefined && !archivedAt;
  const mayTry = useMay(kind.noun === "agent" || version ? "run" : "admin") && !archivedAt;
  const shown = definition ?? inEffect;
  return (
    <>
      {version === undefined && <Notice>It comes from the server's settings, and can only be changed there.</Notice>}
      {archivedAt && <Notice tone="warning">It is archived, so no new thread can use it.</Notice>}
      {isOpen ? (
        <DefinitionForm kind={kind} stored={item} />
      ) : (
        <>
          {Object.keys(shown).length > 0 && <JsonBlock value={shown} />}
          {mayTry && <TryIt kind={kind} name={name} unsaved={undefined} />}
        </>
      )}
      {version !== undefined && <Versions kind={kind} latest={item} mayChange={isOpen} />}
    </>
  );
}

export function DefinitionEditor({ kind, query: { name } }: { kind: Kind } & Pick<ScreenProps, "query">): ReactElement {
  const existing = useQuery({
    queryKey: [`${kind.noun}s`, "one", name],
    queryFn: () => kind.api.get(name ?? ""),
    enabled: name !== undefined,
    // An edit must never begin from an older version.
    gcTime: 0,
  });
  const mayChange = useMay("admin", { everywhere: true });
  const item = existing.data;
  const actions = mayChange && item?.version !== undefined && (
    <>
      {!item.archivedAt && <EndButton kind={kind} name={item.name} how="archive" />}
      <EndButton kind={kind} name={item.name} how="delete" />
    </>
  );
  return (
    <Page
      title={name ?? `New ${kind.noun}`}
      description={
        mayChange && (!name || item?.archivedAt === null) && `A blank field is as in the default ${kind.noun}.`
      }
      back={{ href: href(kind.path), label: kind.title }}
      actions={actions}
    >
      {name !== undefined && (
        <Loaded query={existing}>
          {(loaded) => <Existing key={name} kind={kind} item={loaded} mayChange={mayChange} />}
        </Loaded>
      )}
      {name === undefined &&
        (mayChange ? <DefinitionForm kind={kind} /> : <Notice>Your token may not add an {kind.noun}.</Notice>)}
    </Page>
  );
}
