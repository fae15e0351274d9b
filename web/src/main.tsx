import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { client, queryClient } from "./api/client.js";
import { INFO_QUERY } from "./api/queries.js";
import { takeLinkToken, takeSignInFailure } from "./api/session.js";
import { App } from "./app/app.js";
import { preloadScreen } from "./app/routes.js";
import { applyTheme } from "./app/theme.js";
import { ErrorBoundary } from "./components/error-boundary.js";
import "./styles/index.css";

/** Drawing once, with the data, takes less time than drawing each part as it comes. A slow server is not waited for. */
const FIRST_DRAW_WAIT_MS = 200;

async function start(root: HTMLElement): Promise<void> {
  applyTheme();
  // A sign-in link pasted into an open tab changes only the fragment, which loads nothing.
  window.addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());

  const failure = takeSignInFailure();
  const token = takeLinkToken();
  const [signIn] = await Promise.allSettled([token && client.session.signIn(token)]);
  await Promise.race([
    Promise.all([queryClient.prefetchQuery(INFO_QUERY), preloadScreen()]),
    new Promise((resolve) => setTimeout(resolve, FIRST_DRAW_WAIT_MS)),
  ]);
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
