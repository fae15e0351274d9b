import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { Tier } from "../../../src/protocol/tiers.js";

export type Tone = "neutral" | "success" | "info" | "warning" | "danger";

interface BadgeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: string;
  children: ReactNode;
}

export function Badge({ tone = "neutral", icon: Icon, title, children }: BadgeProps): ReactElement {
  return (
    <span className={`badge tone-${tone}`} title={title}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

export const TIER_LOOKS: Record<Tier, { tone: Tone; meaning: string }> = {
  autonomous: { tone: "success", meaning: "Runs by itself" },
  notify: { tone: "info", meaning: "Runs, and is flagged" },
  confirm: { tone: "warning", meaning: "Waits for a person" },
  forbidden: { tone: "danger", meaning: "Never runs" },
};
