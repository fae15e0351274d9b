import { Component, type ReactNode } from "react";
import { ErrorState } from "./states.js";

interface State {
  error: Error | null;
}

/** Keeps a fault in one part, such as a script that an upgrade removed, from blanking the page. */
export class ErrorBoundary extends Component<{ children: ReactNode; fallback?: ReactNode }, State> {
  override state: State = { error: null };

  static getDerivedStateFromError(error: Error): State {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return this.props.fallback ?? <ErrorState error={error} retry={() => location.reload()} />;
  }
}
