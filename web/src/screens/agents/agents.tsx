import type { ReactElement } from "react";
import type { ScreenProps } from "../../lib/router.js";
import "./agents.css";
import { DefinitionEditor } from "./editor.js";
import { AGENTS, ENVIRONMENTS } from "./kinds.js";
import { DefinitionList } from "./list.js";

/** `/agents` and `/agents/environments`, each with `/edit`. */
export default function Agents({ params: { first, second }, query }: ScreenProps): ReactElement {
  const kind = first === "environments" ? ENVIRONMENTS : AGENTS;
  const Screen = (second ?? first) === "edit" ? DefinitionEditor : DefinitionList;
  return <Screen key={kind.noun} kind={kind} query={query} />;
}
