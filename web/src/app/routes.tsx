import {
  Bot,
  Brain,
  Building2,
  CalendarClock,
  ChartColumn,
  Compass,
  FolderGit2,
  type LucideIcon,
  ScrollText,
  ShieldCheck,
  Sparkles,
  Workflow,
} from "lucide-react";
import { type ComponentType, type ReactNode, useEffect } from "react";
import { preloadThread } from "../api/queries.js";
import { EmptyState, ErrorState, Loading } from "../components/states.js";
import { matchPath, type Params, type Place, placeOf, type ScreenProps } from "../lib/router.js";
import { createStore, useStore } from "../lib/store.js";
import HomeScreen from "../screens/home.js";
import ThreadScreen from "../screens/thread/thread.js";

interface Route {
  pattern: string;
  load(): Promise<{ default: ComponentType<ScreenProps> }>;
  /** Reads what the screen will ask for, when the page opens at it. */
  preload?(params: Params): Promise<void>;
  /** Gives the screen a link at the foot of the sidebar. */
  section?: { label: string; icon: LucideIcon; spansWorkspaces?: boolean; forOperator?: boolean };
}

/** Every screen. Nearly every visit begins at one of the first two, so they come with the page; the rest load on first use. */
export const ROUTES: readonly Route[] = [
  { pattern: "/", load: async () => ({ default: HomeScreen }) },
  {
    pattern: "/threads/:threadId/:tab?",
    load: async () => ({ default: ThreadScreen }),
    preload: ({ threadId = "" }) => preloadThread(threadId),
  },
  { pattern: "/preview/:threadId/:port", load: () => import("../screens/preview.js") },
  { pattern: "/approvals/:approvalId?", load: () => import("../screens/approvals.js") },
  { pattern: "/notifications", load: () => import("../screens/notifications.js") },
  {
    pattern: "/workspaces",
    load: () => import("../screens/workspaces/workspaces.js"),
    section: { label: "Workspaces", icon: FolderGit2 },
  },
  { pattern: "/workspaces/files", load: () => import("../screens/workspaces/files.js") },
  { pattern: "/agents", load: () => import("../screens/agents/agents.js"), section: { label: "Agents", icon: Bot } },
  { pattern: "/agents/:first/:second?", load: () => import("../screens/agents/agents.js") },
  { pattern: "/flows", load: () => import("../screens/flows/flows.js"), section: { label: "Flows", icon: Workflow } },
  { pattern: "/flows/runs/:flowRunId", load: () => import("../screens/flows/flow-run.js") },
  {
    pattern: "/automations",
    load: () => import("../screens/automations/automations.js"),
    section: { label: "Automations", icon: CalendarClock },
  },
  { pattern: "/automations/:name", load: () => import("../screens/automations/automation.js") },
  {
    pattern: "/skills",
    load: () => import("../screens/skills/skills.js"),
    section: { label: "Skills", icon: Sparkles },
  },
  { pattern: "/skills/edit", load: () => import("../screens/skills/editor.js") },
  { pattern: "/skills/mend", load: () => import("../screens/skills/mend.js") },
  {
    pattern: "/memories",
    load: () => import("../screens/memories/memories.js"),
    section: { label: "Memories", icon: Brain, spansWorkspaces: true },
  },
  { pattern: "/policy", load: () => import("../screens/policy.js"), section: { label: "Policy", icon: ShieldCheck } },
  { pattern: "/access", load: () => import("../screens/access/access.js") },
  { pattern: "/audit", load: () => import("../screens/audit/audit.js"), section: { label: "Audit", icon: ScrollText } },
  {
    pattern: "/usage",
    load: () => import("../screens/usage/usage.js"),
    section: { label: "Usage", icon: ChartColumn },
  },
  {
    pattern: "/tenants",
    load: () => import("../screens/tenants/tenants.js"),
    section: { label: "Tenants", icon: Building2, forOperator: true },
  },
];

// Not React.lazy: once a Suspense fallback has shown, React holds the content back for 300 ms.
const screens = createStore<ReadonlyMap<Route, ComponentType<ScreenProps> | Error>>(new Map());

function load(route: Route | undefined): void {
  if (!route || screens.get().has(route)) return;
  route
    .load()
    .then(
      (module) => module.default,
      (cause: unknown) => new Error("The server is away, or has been upgraded since this page was opened.", { cause }),
    )
    .then((screen) => screens.set(new Map(screens.get()).set(route, screen)));
}

function find(path: string): { route?: Route; params: Params } {
  for (const route of ROUTES) {
    const params = matchPath(route.pattern, path);
    if (params) return { route, params };
  }
  return { params: {} };
}

/** Fetches the first screen's script and data while the server is still being asked who we are. */
export async function preloadScreen(): Promise<void> {
  const { route, params } = find(placeOf(location.hash).path);
  load(route);
  await route?.preload?.(params);
}

export function CurrentScreen({ place }: { place: Place }): ReactNode {
  const { route, params } = find(place.path);
  const loaded = useStore(screens);
  useEffect(() => load(route), [route]);
  if (!route) {
    return (
      <EmptyState icon={Compass} title="There is no such page">
        Check the address, or <a href="#/">start a thread</a>.
      </EmptyState>
    );
  }
  const Screen = loaded.get(route);
  if (Screen instanceof Error) return <ErrorState error={Screen} retry={() => location.reload()} />;
  return Screen ? <Screen params={params} query={place.query} /> : <Loading />;
}
