import type { Approval } from "../../../src/client/index.js";
import { toolLabel } from "../conversation/tools.js";
import { navigate, threadHref } from "../lib/router.js";

const shown = new Map<string, Notification>();

function notificationPermission(): NotificationPermission {
  return "Notification" in window ? Notification.permission : "denied";
}

/** Tells someone who is looking elsewhere. The input is left out, because a locked screen may show it. */
export function announce({ approvalId, threadId, toolName, reason }: Approval): void {
  if (notificationPermission() !== "granted" || document.hasFocus()) return;
  try {
    const notification = new Notification(`Longrein: ${toolLabel(toolName)} needs you`, {
      body: reason,
      tag: approvalId,
    });
    notification.onclick = (): void => {
      window.focus();
      navigate(threadHref(threadId));
    };
    shown.set(approvalId, notification);
  } catch {
    // Chrome on Android grants the permission, yet notifies only from a service worker.
  }
}

export function withdraw({ approvalId }: Approval): void {
  shown.get(approvalId)?.close();
  shown.delete(approvalId);
}
