import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";
import type { Scope } from "../../../../src/protocol/overview.js";
import type { Tenant, TenantLimits } from "../../../../src/protocol/tenants.js";
import { client, refresh } from "../../api/client.js";
import { CopyButton } from "../../components/button.js";
import { FormDialog } from "../../components/dialog.js";
import { Choice, Select, TextField, toggled } from "../../components/fields.js";
import { readAmount } from "../../lib/amount.js";

const DAY_MS = 86_400_000;
const SCOPES: Scope[] = ["read", "run", "approve", "admin"];
const LIFETIMES = [
  { value: "never", label: "Never" },
  ...["1", "30", "365"].map((value) => ({ value, label: value === "1" ? "In a day" : `In ${value} days` })),
];
const LIMITS: [keyof TenantLimits, string][] = [
  ["runsAtOnce", "Runs at once"],
  ["queuedRuns", "Queued runs"],
  ["threads", "Threads"],
  ["threadsPerMinute", "New threads a minute"],
  ["dailyBudgetUsd", "Daily budget, in US dollars"],
  ["monthlyBudgetUsd", "Monthly budget, in US dollars"],
  ["diskMb", "Files, in MB"],
];

function useChange<T>(change: () => Promise<T>, onDone?: () => void): UseMutationResult<T, Error, void> {
  return useMutation({
    mutationFn: change,
    // One answer holds a token's secret.
    gcTime: 0,
    onSuccess() {
      for (const key of ["tenants", "tokens", "threads"]) void refresh(key);
      onDone?.();
    },
  });
}

/** With no `tenant`, it asks for one, which the token then brings into being. */
export function TokenDialog({ tenant, onClose }: { tenant?: string; onClose(): void }): ReactElement {
  const [owner, setOwner] = useState(tenant ?? "");
  const [name, setName] = useState("");
  const [scopes, setScopes] = useState<Scope[]>(["run", "approve"]);
  const [days, setDays] = useState("never");
  const create = useChange(() => {
    const expiresAt = days === "never" ? undefined : new Date(Date.now() + Number(days) * DAY_MS).toISOString();
    return client.tokens.create({ name: name.trim(), tenant: owner.trim(), scopes, expiresAt });
  });
  if (create.data) {
    return (
      <FormDialog title="Keep this token" submitLabel="Done" action={create} onSubmit={onClose} onClose={onClose}>
        <p>It is not stored, and cannot be shown again.</p>
        <div className="row">
          <code className="grow truncate">{create.data.token}</code>
          <CopyButton text={create.data.token} label="Copy the token" />
        </div>
      </FormDialog>
    );
  }
  return (
    <FormDialog
      title={tenant ? `New token for ${tenant}` : "New tenant"}
      submitLabel="Make the token"
      action={create}
      fieldOf={{ token_exists: "name", tenant_exists: "tenant", tenant_deleted: "tenant" }}
      onSubmit={create.mutate}
      onClose={onClose}
    >
      {!tenant && <TextField required name="tenant" label="Tenant" value={owner} onChange={setOwner} />}
      <TextField
        required
        name="name"
        label="Token's name"
        hint="The audit trail shows it."
        value={name}
        onChange={setName}
      />
      <fieldset className="stack tight">
        <legend>Scopes</legend>
        {SCOPES.map((scope) => (
          <Choice
            key={scope}
            label={scope}
            checked={scopes.includes(scope)}
            onChange={(wanted) => setScopes(toggled(scopes, scope, wanted))}
          />
        ))}
      </fieldset>
      <Select label="Expires" options={LIFETIMES} value={days} onChange={setDays} />
    </FormDialog>
  );
}

export function LimitsDialog({ tenant, onClose }: { tenant: Tenant; onClose(): void }): ReactElement {
  // Only what is changed is sent, so that the rest goes on following the settings.
  const [typed, setTyped] = useState<Partial<Record<keyof TenantLimits, string>>>({});
  const amountIn = (text: string): number | null | undefined => (text.trim() === "" ? null : readAmount(text));
  const limits = Object.fromEntries(Object.entries(typed).map(([key, text]) => [key, amountIn(text)]));
  const save = useChange(() => client.tenants.update(tenant.name, { limits }), onClose);
  return (
    <FormDialog
      title={`Limits of ${tenant.name}`}
      submitLabel="Save"
      action={save}
      onSubmit={save.mutate}
      onClose={onClose}
    >
      <p className="muted">Leave one empty for what the settings give every tenant.</p>
      {LIMITS.map(([key, label]) => {
        const value = typed[key] ?? String(tenant.limits[key] ?? "");
        const problem = amountIn(value) === undefined ? "Give a number." : undefined;
        return (
          <TextField
            key={key}
            name={`limits.${key}`}
            {...{ label, value, problem }}
            onChange={(text) => setTyped({ ...typed, [key]: text })}
          />
        );
      })}
    </FormDialog>
  );
}

export function DeleteDialog({ tenant, onClose }: { tenant: string; onClose(): void }): ReactElement {
  const [typed, setTyped] = useState("");
  const remove = useChange(() => client.tenants.delete(tenant), onClose);
  return (
    <FormDialog
      danger
      title={`Delete ${tenant}?`}
      submitLabel="Delete"
      action={remove}
      onSubmit={remove.mutate}
      onClose={onClose}
    >
      <p>
        Its tokens, threads, files and memories go for good. Its audit records and usage figures stay, and so its name
        cannot be used again.
      </p>
      <TextField
        required
        label="Type its name"
        value={typed}
        problem={typed && typed.trim() !== tenant ? `Type ${tenant} to go on.` : undefined}
        onChange={setTyped}
      />
    </FormDialog>
  );
}
