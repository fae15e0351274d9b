import { Bell, BellRing } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Badge } from "../components/badge.js";
import { Button } from "../components/button.js";
import { notificationPermission } from "./notifications.js";

export function NotifyButton(): ReactNode {
  const [permission, setPermission] = useState(notificationPermission);
  if (permission === "denied") return null;
  if (permission === "granted") return <Badge icon={BellRing}>Notifications are on</Badge>;
  return (
    <Button icon={Bell} onClick={() => Notification.requestPermission().then(setPermission)}>
      Turn on notifications
    </Button>
  );
}
