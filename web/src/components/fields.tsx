import { ChevronDown, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactElement, type ReactNode, useId } from "react";

interface Labelled {
  label: string;
  hint?: string;
  value: string;
  onChange(value: string): void;
}

type TextFieldProps = Labelled & { rows?: number; mono?: boolean } & Pick<
    ComponentProps<"input">,
    "placeholder" | "required" | "maxLength" | "type" | "autoComplete"
  >;

/** A labelled line of text, or with `rows`, several. */
export function TextField({ label, hint, onChange, rows, mono, type, ...rest }: TextFieldProps): ReactElement {
  const id = useId();
  const shared = {
    id,
    className: `input ${mono ? "mono" : ""}`,
    spellCheck: !mono,
    autoCapitalize: mono ? "off" : undefined,
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onChange: (event: { target: { value: string } }): void => onChange(event.target.value),
    ...rest,
  };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {rows ? <textarea rows={rows} {...shared} /> : <input type={type} {...shared} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export interface Option<T extends string> {
  value: T;
  label: string;
}

interface SelectProps<T extends string> {
  label: string;
  value: T;
  options: readonly Option<T>[];
  onChange(value: NoInfer<T>): void;
  /** Drops the visible label and the border, for a toolbar. */
  icon?: LucideIcon;
}

export function Select<T extends string>({
  label,
  value,
  options,
  onChange,
  icon: Icon,
}: SelectProps<T>): ReactElement {
  const id = useId();
  return (
    <div className={Icon ? "picker" : "field"} title={Icon && label}>
      <label htmlFor={id} className={Icon && "visually-hidden"}>
        {label}
      </label>
      <div className="select">
        {Icon && <Icon />}
        <select
          id={id}
          className="input"
          value={value}
          onChange={(event) => {
            const chosen = options[event.target.selectedIndex];
            if (chosen) onChange(chosen.value);
          }}
        >
          {options.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </select>
        <ChevronDown />
      </div>
    </div>
  );
}

interface ChoiceProps {
  type?: "checkbox" | "radio";
  name?: string;
  label: string;
  hint?: ReactNode;
  checked: boolean;
  onChange(checked: boolean): void;
}

export function Choice({ type = "checkbox", label, hint, onChange, ...rest }: ChoiceProps): ReactElement {
  return (
    <label className="choice">
      <input type={type} onChange={(event) => onChange(event.target.checked)} {...rest} />
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

/** `list` with `item` in it or out of it. */
export function toggled<T>(list: readonly T[], item: T, wanted: boolean): T[] {
  const others = list.filter((each) => each !== item);
  return wanted ? [...others, item] : others;
}
