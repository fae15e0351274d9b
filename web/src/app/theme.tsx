import { Moon, Sun } from "lucide-react";
import type { ReactElement } from "react";
import { IconButton } from "../components/button.js";
import { useMedia } from "../lib/hooks.js";
import { readStored, useStored } from "../lib/stored.js";

export function applyTheme(theme = readStored("theme")): void {
  document.documentElement.dataset.theme = theme;
}

export function ThemeButton(): ReactElement {
  const system = useMedia("(prefers-color-scheme: dark)") ? "dark" : "light";
  const [chosen, choose] = useStored("theme");
  const other = (chosen || system) === "dark" ? "light" : "dark";

  function change(): void {
    // Choosing what the system has means following the system again.
    const choice = other === system ? "" : other;
    choose(choice);
    applyTheme(choice);
  }
  return (
    <IconButton small label={`Switch to the ${other} theme`} icon={other === "dark" ? Moon : Sun} onClick={change} />
  );
}
