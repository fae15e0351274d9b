import {
  createContext,
  type ReactElement,
  type ReactNode,
  use,
  useEffectEvent,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { codeOf } from "../../../src/protocol/errors.js";
import { useUnlessReconnected } from "../api/connection.js";
import { faultsIn, inWords, sentenceOf } from "../api/refusals.js";
import { Notice } from "./states.js";

/** What is wrong, by the name of the field. */
type Problems = ReadonlyMap<string, string>;
/** The key of a problem that is no one field's. */
const WHOLE_FORM = "";

const ProblemsContext = createContext<Problems>(new Map());

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

function controlsIn(form: HTMLFormElement | null): Control[] {
  return [...(form?.querySelectorAll<Control>(":is(input, textarea, select)[name]") ?? [])];
}

function problemsOf(error: Error, controls: Control[], fieldOf: FormProps["fieldOf"]): Problems {
  const named = (name: string | undefined): Control | undefined => controls.find((each) => each.name === name);
  const faults = faultsIn(error);
  if (faults.length === 0)
    return new Map([[named(fieldOf?.[codeOf(error) ?? ""])?.name ?? WHOLE_FORM, inWords(error)]]);
  const problems = new Map<string, string>();
  for (const fault of faults) {
    // A fault in an entry of a list is one in the list's field.
    const control = named(fault.field) ?? named(fault.field.split(".")[0]);
    const key = control?.name ?? WHOLE_FORM;
    problems.set(key, `${problems.get(key) ?? ""} ${sentenceOf(fault, control?.labels?.[0]?.textContent)}`.trim());
  }
  return problems;
}

export interface FormProps {
  /** The mutation that `onSubmit` begins. */
  action: { isPending: boolean; error: Error | null };
  /** For refusals that concern one field: the error's code, and that field's name. */
  fieldOf?: Readonly<Record<string, string>>;
  onSubmit(): void;
  className?: string;
  children: ReactNode;
}

/**
 * Submits once at a time, and not while a required field is blank or a field has a `problem`. A refusal is shown beside
 * the field of that `name`, or else in `FormFailure`, and goes when the person changes what it was about.
 */
export function Form({ action, fieldOf, onSubmit, className = "stack", children }: FormProps): ReactElement {
  const form = useRef<HTMLFormElement>(null);
  const [problems, setProblems] = useState<Problems>(new Map());
  const error = useUnlessReconnected(action.error);

  function show(found: Problems): void {
    setProblems(found);
    controlsIn(form.current)
      .find(({ name }) => found.has(name))
      ?.focus();
  }
  const explain = useEffectEvent((refusal: Error | null): void =>
    show(refusal ? problemsOf(refusal, controlsIn(form.current), fieldOf) : new Map()),
  );
  useLayoutEffect(() => explain(error), [error]);

  function submit(): void {
    const blank = controlsIn(form.current).filter(({ required, value }) => required && value.trim() === "");
    const faulty = form.current?.querySelector<HTMLElement>("[data-problem]");
    show(new Map(blank.map(({ name }) => [name, "Fill this in."])));
    if (faulty) faulty.focus();
    else if (blank.length === 0) onSubmit();
  }

  return (
    <form
      ref={form}
      className={className}
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        // A dialog's form may lie within another in React's tree.
        event.stopPropagation();
        if (!action.isPending) submit();
      }}
      onChange={({ target }) => {
        const changed = [WHOLE_FORM, target.getAttribute("name")];
        if (problems.size > 0) setProblems(new Map([...problems].filter(([name]) => !changed.includes(name))));
      }}
    >
      <ProblemsContext value={problems}>{children}</ProblemsContext>
    </form>
  );
}

/** What the enclosing form found wrong with a field. */
export function useProblem(name: string): string | undefined {
  return use(ProblemsContext).get(name);
}

/** Where a `Form` says what is wrong when no one field is to blame. */
export function FormFailure(): ReactNode {
  const problem = useProblem(WHOLE_FORM);
  return (
    problem && (
      <Notice tone="danger" role="alert">
        {problem}
      </Notice>
    )
  );
}
