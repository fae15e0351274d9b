import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactElement, useEffect, useState } from "react";
import { toast } from "./toasts.js";

export function Spinner({ label }: { label?: string }): ReactElement {
  return label ? (
    <LoaderCircle className="spinner" role="img" aria-label={label} />
  ) : (
    <LoaderCircle className="spinner" />
  );
}

interface ButtonProps extends ComponentProps<"button"> {
  tone?: "primary" | "plain" | "quiet" | "danger";
  small?: boolean;
  icon?: LucideIcon;
  /** Shows a spinner and ignores clicks, but keeps the focus, which `disabled` would drop. */
  busy?: boolean;
}

export function Button(props: ButtonProps): ReactElement {
  const { tone = "plain", small, icon: Icon, busy, children, className = "", onClick, ...rest } = props;
  // What is under the pointer or the focus may change between two presses, as when the next approval takes the place of
  // the last. So a button that calls the server takes a double click or a held key once.
  const commits = busy !== undefined;
  return (
    <button
      type="button"
      className={`button ${tone} ${small ? "small" : ""} ${className}`}
      aria-disabled={busy || undefined}
      onClick={(event) => (busy || (commits && event.detail > 1) ? event.preventDefault() : onClick?.(event))}
      onKeyDown={(event) => commits && event.repeat && event.key === "Enter" && event.preventDefault()}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { label: string; icon: LucideIcon }): ReactElement {
  return <Button tone="quiet" className="icon-only" aria-label={label} title={label} {...rest} />;
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): ReactElement {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      toast("The browser did not allow copying. Select the text and copy it yourself.", "danger");
    }
  }
  return <IconButton small label={copied ? "Copied" : label} icon={copied ? Check : Copy} onClick={copy} />;
}
