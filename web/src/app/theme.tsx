import { Moon, Sun } from "lucide-react";
import { type ReactElement, useState } from "react";
import { IconButton } from "../components/button.js";
import { readStored, writeStored } from "../lib/stored.js";

function systemTheme(): string {
  return matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
}

export function applyStoredTheme(): void {
  document.documentElement.dataset.theme = readStored("theme");
}

export function ThemeButton(): ReactElement {
  const [theme, setTheme] = useState(() => readStored("theme") || systemTheme());
  const other = theme === "dark" ? "light" : "dark";

  function change(): void {
    // Choosing what the system has means following the system again.
    const choice = other === systemTheme() ? "" : other;
    writeStored("theme", choice);
    document.documentElement.dataset.theme = choice;
    setTheme(other);
  }
  return (
    <IconButton small label={`Switch to the ${other} theme`} icon={other === "dark" ? Moon : Sun} onClick={change} />
  );
}
