import { type ReactElement, type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { Button } from "./button.js";
import { Failure } from "./states.js";

interface ModalProps {
  className: string;
  label: string;
  onClose(): void;
  children: ReactNode;
}

/** A native modal, open while it is mounted. The browser traps the focus, and returns it afterwards. */
export function Modal({ className, label, onClose, children }: ModalProps): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      className={className}
      aria-label={label}
      onClose={(event) => event.currentTarget.open || onClose()}
      onMouseDown={(event) => event.target === event.currentTarget && onClose()}
    >
      {children}
    </dialog>
  );
}

interface FormDialogProps {
  title: string;
  submitLabel: string;
  danger?: boolean;
  action: { isPending: boolean; error: Error | null };
  onSubmit(): void;
  onClose(): void;
  children: ReactNode;
}

/** A question with one action. It stays open, and says why, when the action fails. */
export function FormDialog(props: FormDialogProps): ReactElement {
  const { title, submitLabel, danger, action, onSubmit, onClose, children } = props;
  const heading = useId();
  return (
    <Modal className="dialog" label={title} onClose={onClose}>
      <form
        className="stack"
        aria-labelledby={heading}
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
        <Failure error={action.error} />
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" tone={danger ? "danger" : "primary"} busy={action.isPending}>
            <span className="truncate">{submitLabel}</span>
          </Button>
        </div>
      </form>
    </Modal>
  );
}
