import { z } from "zod";
import { requireScope, requireUnlimited } from "../../runtime/actor.js";
import type { Door } from "../door.js";
import { METRICS_MEDIA_TYPE } from "../metrics/index.js";
import { readinessCheck } from "../readiness.js";
import { openRoute, route } from "../route.js";

export function operationRoutes(door: Door): void {
  const requireReady = readinessCheck(door.core);
  openRoute(
    door,
    {
      id: "getReadiness",
      method: "get",
      path: "/health/ready",
      summary: "Check that the server can reach its database, and has room on its disks",
      answer: z.object({ status: z.literal("ready") }),
    },
    async () => {
      await requireReady();
      return { status: "ready" } as const;
    },
  );
  route(
    door,
    {
      id: "getMetrics",
      method: "get",
      path: "/metrics",
      summary: "Read the figures for Prometheus",
      streams: { "text/plain": z.string() },
    },
    async ({ actor }) => {
      requireScope(actor, "read");
      requireUnlimited(actor);
      return new Response(await door.metrics.render(), { headers: { "content-type": METRICS_MEDIA_TYPE } });
    },
  );
}
