import { ChevronRight } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";

interface FoldProps {
  className?: string;
  summary: ReactNode;
  /** Followed until the reader opens or closes the fold. */
  openByDefault?: boolean;
  children: ReactNode;
}

/** A disclosure whose contents cost nothing while it is closed. */
export function Fold({ className = "", summary, openByDefault = false, children }: FoldProps): ReactElement {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? openByDefault;
  return (
    <details
      className={`fold ${className}`}
      open={open}
      onToggle={({ target, currentTarget }) => {
        if (target === currentTarget && currentTarget.open !== open) setChosen(!open);
      }}
    >
      <summary>
        {summary}
        <ChevronRight className="fold-mark" />
      </summary>
      {open && children}
    </details>
  );
}
