import { Repeat } from "lucide-react";
import type { ReactElement } from "react";
import type { FlowRun, Step, StepVisit } from "../../../../src/protocol/flows.js";
import { href } from "../../lib/router.js";
import { type Line, layOut, NODE, topOf } from "./layout.js";
import { VisitStatus } from "./status.js";

function wasTaken({ from, to, route }: Line, visits: readonly StepVisit[]): boolean {
  return visits.some(({ stepId, status, routing }, index) => {
    const sameRoute = !route || !routing?.route || routing.route === route;
    return stepId === from && status === "completed" && (visits[index + 1]?.stepId ?? null) === to && sameRoute;
  });
}

function Box({ flowRun, step, selected }: { flowRun: FlowRun; step: Step; selected: boolean }): ReactElement {
  const visits = flowRun.steps.filter(({ stepId }) => stepId === step.id);
  const latest = visits.at(-1);
  return (
    <a
      className={`flow-step ${latest?.status ?? "unreached"}`}
      aria-current={selected ? "step" : undefined}
      href={href(["flows", "runs", flowRun.flowRunId], { step: step.id })}
    >
      <strong className="truncate">{step.id}</strong>
      {latest ? (
        <VisitStatus visit={latest} />
      ) : (
        <small>{flowRun.status === "completed" ? "Skipped" : "Not started"}</small>
      )}
      {visits.length > 1 && (
        <span className="flow-passes" title={`It has run ${visits.length} times`}>
          <Repeat /> {visits.length}
        </span>
      )}
    </a>
  );
}

/** The flow's steps and the ways between them, with the ways taken so far drawn in. */
export function Graph({ flowRun, selected }: { flowRun: FlowRun; selected: string }): ReactElement {
  const { steps } = flowRun.flow;
  const { width, height, left, lines } = layOut(flowRun.flow);
  const drawn = lines.map((line) => ({ ...line, state: wasTaken(line, flowRun.steps) ? "taken" : "open" }));
  // A route's name stands beside the point where its line arrives.
  const routesTo = (id: string | null): ReactElement[] =>
    ["direct", "aside"].flatMap((place) => {
      const arriving = lines.filter(
        ({ to, route, direct }) => to === id && route && (direct ? "direct" : "aside") === place,
      );
      const names = arriving.map(({ route }) => route).join(", ");
      return names
        ? [
            <small key={place} className={`flow-route truncate ${place}-route`} title={names}>
              {names}
            </small>,
          ]
        : [];
    });
  return (
    <nav className="flow-graph" aria-label="Steps">
      <div style={{ width, height }}>
        <svg width={width} height={height} aria-hidden="true">
          {["open", "taken"].map((state) => (
            <g key={state} className={state}>
              <marker
                id={`arrow-${state}`}
                markerUnits="userSpaceOnUse"
                markerWidth="8"
                markerHeight="8"
                refX="7"
                refY="4"
                orient="auto"
              >
                <polygon points="0,0 8,4 0,8" />
              </marker>
              {drawn
                .filter((line) => line.state === state)
                .map(({ from, kind, route, path }) => (
                  <path key={`${from} ${kind} ${route}`} className={kind} d={path} markerEnd={`url(#arrow-${state})`} />
                ))}
            </g>
          ))}
        </svg>
        <ol>
          {steps.map((step, row) => (
            <li key={step.id} style={{ left, top: topOf(row), width: NODE.width, height: NODE.height }}>
              {routesTo(step.id)}
              <Box flowRun={flowRun} step={step} selected={step.id === selected} />
            </li>
          ))}
          <li style={{ left, top: topOf(steps.length), width: NODE.width, height: NODE.endHeight }}>
            {routesTo(null)}
            <span className={`flow-end ${flowRun.status}`}>End</span>
          </li>
        </ol>
      </div>
    </nav>
  );
}
