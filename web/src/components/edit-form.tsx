import { useMutation } from "@tanstack/react-query";
import type { ReactElement, ReactNode } from "react";
import { codeOf } from "../../../src/protocol/errors.js";
import { refresh } from "../api/client.js";
import { Diff } from "../content/diff.js";
import { compareTexts } from "../content/patch.js";
import { type Kept, useKept } from "../lib/kept.js";
import { Button } from "./button.js";
import { Form, FormFailure, type FormProps } from "./form.js";
import { Notice } from "./states.js";

type Texts = Record<string, string>;

interface EditFormProps<T extends Texts> {
  /** Names the edit that is kept in the browser. */
  name: string;
  noun: string;
  /** As the server has it now. A new one has no version. */
  saved: T;
  version?: string;
  /** The server's refusal of an edit that began from an earlier version, and the query that then brings the latest. */
  stale: { code: string; queryKey: string };
  fieldOf: FormProps["fieldOf"];
  /** Resolves to what to tell the person. */
  save(values: T, ifVersion: string | undefined): Promise<string>;
  onSaved(message: string): void;
  children(field: Kept<T>["field"]): ReactNode;
}

/** An edit that outlives the screen, and overwrites someone else's only after showing what that would lose. */
export function EditForm<T extends Texts>(props: EditFormProps<T>): ReactElement {
  const { name, noun, saved, version, fieldOf, children } = props;
  const kept = useKept(name, saved);
  const base = useKept<{ version?: string }>(`${name}.base`, { version });
  const stale = kept.changed && base.values.version !== version;

  function forget(): void {
    kept.forget();
    base.forget();
  }
  const save = useMutation({
    mutationFn: (ifVersion: string | undefined) => props.save(kept.values, ifVersion),
    onSuccess(message) {
      props.onSaved(message);
      forget();
    },
    onError: (error) => codeOf(error) === props.stale.code && refresh(props.stale.queryKey),
  });
  // Only the person's own press turns Save into Overwrite, so the button never changes under the pointer.
  const overwrites = stale && codeOf(save.error) === props.stale.code;
  const field: Kept<T>["field"] = (key) => ({
    ...kept.field(key),
    onChange(value): void {
      if (!kept.changed) base.change({ version });
      kept.field(key).onChange(value);
    },
  });
  const whole = (values: T): string => Object.values(values).join("\n\n");

  return (
    <Form
      action={{ ...save, error: overwrites ? null : save.error }}
      fieldOf={fieldOf}
      onSubmit={() => save.mutate(stale && !overwrites ? base.values.version : version)}
    >
      {children(field)}
      {stale && (
        <>
          <Notice tone="warning" role="alert">
            This {noun} was changed while you were editing it. Saving yours would do this to it:
          </Notice>
          <div className="card">
            <Diff lines={compareTexts(whole(saved), whole(kept.values))} path="" />
          </div>
        </>
      )}
      <FormFailure />
      <div className="row end">
        {kept.changed && <small className="grow">Not saved yet.</small>}
        {kept.changed && (
          <Button
            onClick={() => {
              forget();
              save.reset();
            }}
          >
            Discard changes
          </Button>
        )}
        <Button type="submit" tone={overwrites ? "danger" : "primary"} busy={save.isPending}>
          {overwrites ? "Overwrite" : "Save"}
        </Button>
      </div>
    </Form>
  );
}
