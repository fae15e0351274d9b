import { ChevronLeft } from "lucide-react";
import { type ReactElement, type ReactNode, useEffect } from "react";
import { createStore } from "../lib/store.js";

/** What the shell puts in the browser's tab. */
export const pageTitle = createStore("");

export function usePageTitle(title: string): void {
  useEffect(() => {
    pageTitle.set(title);
    return () => pageTitle.set("");
  }, [title]);
}

interface PageProps {
  title: string;
  description?: ReactNode;
  back?: { href: string; label: string };
  actions?: ReactNode;
  children: ReactNode;
}

/** The frame of every screen but a thread: a heading with its actions, above a scrolling column. */
export function Page({ title, description, back, actions, children }: PageProps): ReactElement {
  usePageTitle(title);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div className="page-scroll" tabIndex={0}>
      <div className="page">
        <header className="page-header">
          <div>
            {back && (
              <a className="back" href={back.href}>
                <ChevronLeft /> {back.label}
              </a>
            )}
            <h1>{title}</h1>
            {description && <p>{description}</p>}
          </div>
          {actions && <div className="row">{actions}</div>}
        </header>
        {children}
      </div>
    </div>
  );
}
