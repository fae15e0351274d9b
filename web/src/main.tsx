import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { client, queryClient } from "./api/client.js";
import { takeLinkToken, takeSignInFailure } from "./api/session.js";
import { App } from "./app/app.js";
import { applyTheme } from "./app/theme.js";
import { ErrorBoundary } from "./components/error-boundary.js";
import "./styles/index.css";

async function start(root: HTMLElement): Promise<void> {
  applyTheme();
  // A sign-in link pasted into an open tab changes only the fragment, which loads nothing.
  window.addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());

  const failure = takeSignInFailure();
  const token = takeLinkToken();
  const [signIn] = await Promise.allSettled([token && client.session.signIn(token)]);
  createRoot(root).render(
    <QueryClientProvider client={queryClient}>
      <ErrorBoundary>
        <App signInFailure={signIn.status === "rejected" ? "link" : failure} />
      </ErrorBoundary>
    </QueryClientProvider>,
  );
}

const root = document.getElementById("root");
if (root) void start(root);
